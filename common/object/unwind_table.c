#include "object/unwind_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "object/eh_frame.h"

enum {
    /* Real ones have under ten, and each is run again for every sample. */
    MAX_EXPRESSION_OPS = 64,
};

struct range {
    uint64_t end;
    uint64_t start;
    struct unwind_rule *rule;
};

struct unwind_table {
    const struct elf_image *image;
    const struct architecture *architecture;
    struct eh_frame *eh_frame;
    bool has_tried_debug_frame;
    Dwarf *debug_data;
    GArray *ranges; /* by end */
};

static void clear_range(void *element)
{
    unwind_rule_free(((struct range *)element)->rule);
}

struct unwind_table *unwind_table_new(const struct elf_image *image)
{
    struct unwind_table *table = g_new0(struct unwind_table, 1);
    table->ranges = g_array_new(false, false, sizeof(struct range));
    g_array_set_clear_func(table->ranges, clear_range);
    table->image = image;
    table->architecture = elf_image_architecture(image);
    if (table->architecture)
        table->eh_frame = eh_frame_new(image);
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    eh_frame_free(table->eh_frame);
    dwarf_end(table->debug_data);
    g_array_unref(table->ranges);
    g_free(table);
}

/* libdw reads and inflates every debug section that it sees, which can take gigabytes. */
static void hide_all_sections_but(Elf *elf, const Elf_Scn *wanted)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (section != wanted && elf_ndxscn(section) != names && gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
}

static Dwarf *open_debug_frame(const struct elf_image *image)
{
    GElf_Shdr header;
    GElf_Chdr packing;
    Elf_Scn *section = elf_image_section(image, ".debug_frame", &header);
    if (!section || !elf_image_make_room(image, header.sh_size))
        return NULL;
    if (header.sh_flags & SHF_COMPRESSED &&
        (!gelf_getchdr(section, &packing) || !elf_image_make_room(image, packing.ch_size)))
        return NULL;
    hide_all_sections_but(elf_image_handle(image), section);
    return dwarf_begin_elf(elf_image_handle(image), DWARF_C_READ, NULL);
}

static Dwarf_Frame *find_frame(struct unwind_table *table, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (table->eh_frame &&
        dwarf_cfi_addrframe(eh_frame_handle(table->eh_frame), address, &frame) == 0)
        return frame;
    if (!table->has_tried_debug_frame && table->architecture)
        table->debug_data = open_debug_frame(table->image);
    table->has_tried_debug_frame = true;
    Dwarf_CFI *cfi = dwarf_getcfi(table->debug_data);
    return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

static struct unwind_recipe expression_recipe(const struct architecture *architecture, bool stored,
                                              const Dwarf_Op *ops, size_t n_ops)
{
    if (n_ops > MAX_EXPRESSION_OPS)
        return (struct unwind_recipe){.kind = RECIPE_LOST};
    Dwarf_Op *copy = g_memdup2(ops, n_ops * sizeof *ops);
    for (size_t i = 0; i < n_ops; i++) {
        Dwarf_Op *op = &copy[i];
        if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            *op = (Dwarf_Op){
                .atom = DW_OP_bregx, .number = op->atom - DW_OP_breg0, .number2 = op->number};
        if (op->atom == DW_OP_bregx)
            op->number = architecture_register(architecture, op->number);
    }
    return (struct unwind_recipe){
        .kind = stored ? RECIPE_AT_EXPRESSION : RECIPE_EXPRESSION, .ops = copy, .n_ops = n_ops};
}

static struct unwind_recipe register_recipe(const struct architecture *architecture,
                                            uint64_t dwarf_number, uint64_t offset)
{
    return (struct unwind_recipe){.kind = RECIPE_REGISTER,
                                  .from = architecture_register(architecture, dwarf_number),
                                  .offset = offset};
}

static struct unwind_recipe compile_cfa(const struct architecture *architecture,
                                        const Dwarf_Op *ops, size_t n_ops)
{
    if (n_ops == 1 && ops[0].atom == DW_OP_bregx)
        return register_recipe(architecture, ops[0].number, ops[0].number2);
    return expression_recipe(architecture, false, ops, n_ops);
}

static struct unwind_recipe compile_saved(const struct architecture *architecture,
                                          const Dwarf_Op *ops, size_t n_ops)
{
    if (n_ops == 1 && ops[0].atom == DW_OP_regx)
        return register_recipe(architecture, ops[0].number, 0);
    if (n_ops == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
        return (struct unwind_recipe){.kind = RECIPE_AT_CFA, .offset = ops[1].number};
    bool is_value = ops[n_ops - 1].atom == DW_OP_stack_value;
    return expression_recipe(architecture, !is_value, ops, n_ops - is_value);
}

static bool is_plain_cfa(const Dwarf_Op *ops, size_t n_ops)
{
    return n_ops == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static void compile_column(struct unwind_rule *rule, const struct architecture *architecture,
                           Dwarf_Frame *frame, unsigned column, bool is_return_address)
{
    Dwarf_Op scratch[3];
    Dwarf_Op *ops = NULL;
    size_t n_ops = 0;
    unsigned number = is_return_address ? REGISTER_PC : architecture_register(architecture, column);
    if (dwarf_frame_register(frame, (int)column, scratch, &ops, &n_ops) != 0)
        return;
    struct unwind_recipe recipe;
    if (n_ops && (number != REGISTER_SP || !is_plain_cfa(ops, n_ops))) {
        recipe = compile_saved(architecture, ops, n_ops);
    } else if (is_return_address && architecture->has_link_register &&
               (!ops || column != architecture->return_column)) {
        recipe = register_recipe(architecture, column, 0);
    } else {
        /* "Undefined" is believed of the return address only: libdw also says it of rbx wherever
         * a function leaves rbx alone. */
        rule->outermost |= is_return_address && ops;
        return;
    }
    recipe.into = number;
    unwind_rule_add(rule, recipe);
}

static struct unwind_rule *compile_rule(const struct architecture *architecture, Dwarf_Frame *frame,
                                        unsigned return_column, bool signal_frame)
{
    Dwarf_Op *ops = NULL;
    size_t n_ops = 0;
    if (dwarf_frame_cfa(frame, &ops, &n_ops) != 0 || !n_ops)
        return NULL;
    struct unwind_rule *rule = g_new0(struct unwind_rule, 1);
    rule->signal_frame = rule->interrupts = signal_frame;
    rule->cfa = compile_cfa(architecture, ops, n_ops);
    for (unsigned column = 0; column < architecture->n_registers; column++)
        if (column != return_column && architecture_register(architecture, column) != REGISTER_PC)
            compile_column(rule, architecture, frame, column, false);
    compile_column(rule, architecture, frame, return_column, true);
    rule->framed = rule->cfa.kind == RECIPE_REGISTER && rule->cfa.from == REGISTER_FP &&
                   rule->cfa.offset == 2 * (uint64_t)architecture->word_bytes &&
                   unwind_rule_has_frame_record(rule, architecture);
    return rule;
}

const struct unwind_rule *unwind_table_find(struct unwind_table *table, uint64_t address)
{
    size_t index = sorted_count_up_to(table->ranges, address);
    struct range *next =
        index < table->ranges->len ? &g_array_index(table->ranges, struct range, index) : NULL;
    if (next && next->start <= address)
        return next->rule;

    g_autofree Dwarf_Frame *frame = find_frame(table, address);
    if (!frame)
        return NULL;

    /* A range reaches down only to the addresses asked about. The start that libdw reports is too
     * low after DW_CFA_restore_state, where it spans the epilogue before. */
    struct range range = {.start = address};
    bool signal_frame = false;
    int return_column = dwarf_frame_info(frame, NULL, &range.end, &signal_frame);
    if ((unsigned)return_column >= table->architecture->n_registers || range.end <= address)
        return NULL;
    if (next && next->end <= range.end) {
        next->start = address;
        return next->rule;
    }
    range.rule = compile_rule(table->architecture, frame, (unsigned)return_column, signal_frame);
    if (range.rule)
        g_array_insert_val(table->ranges, (guint)index, range);
    return range.rule;
}
