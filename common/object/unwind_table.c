#include "object/unwind_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"

struct range {
    uint64_t end;
    uint64_t start;
    struct unwind_rule *rule;
};

struct unwind_table {
    const struct elf_image *image;
    Dwarf_CFI *cfi;
    GArray *ranges; /* by end */
};

static const struct unwind_rule outermost_rule = {.outermost = true};

static const struct unwind_rule after_clone_rule = {
    .after_clone = true,
    .cfa = {.kind = RECIPE_REGISTER, .from = REGISTER_SP, .offset = sizeof(uint64_t)},
    .n_saved = 1,
    .saved = {{.kind = RECIPE_AT_CFA, .into = REGISTER_PC, .offset = -sizeof(uint64_t)}},
};

static void clear_range(void *element)
{
    struct unwind_rule *rule = ((struct range *)element)->rule;
    g_free(rule->cfa.ops);
    for (size_t i = 0; i < rule->n_saved; i++)
        g_free(rule->saved[i].ops);
    g_free(rule);
}

struct unwind_table *unwind_table_new(const struct elf_image *image)
{
    struct unwind_table *table = g_new0(struct unwind_table, 1);
    table->ranges = g_array_new(false, false, sizeof(struct range));
    g_array_set_clear_func(table->ranges, clear_range);
    table->image = image;
    if (elf_image_is_x86_64(image))
        table->cfi = dwarf_getcfi_elf(elf_image_handle(image));
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (!table)
        return;
    if (table->cfi)
        dwarf_cfi_end(table->cfi);
    g_array_unref(table->ranges);
    g_free(table);
}

static struct unwind_recipe expression_recipe(bool stored, const Dwarf_Op *ops, size_t n_ops)
{
    return (struct unwind_recipe){.kind = stored ? RECIPE_AT_EXPRESSION : RECIPE_EXPRESSION,
                                  .ops = g_memdup2(ops, n_ops * sizeof *ops),
                                  .n_ops = n_ops};
}

static struct unwind_recipe compile_cfa(const Dwarf_Op *ops, size_t n_ops)
{
    if (n_ops == 1 && ops[0].atom == DW_OP_bregx)
        return (struct unwind_recipe){
            .kind = RECIPE_REGISTER, .from = ops[0].number, .offset = ops[0].number2};
    return expression_recipe(false, ops, n_ops);
}

static struct unwind_recipe compile_saved(const Dwarf_Op *ops, size_t n_ops)
{
    if (n_ops == 1 && ops[0].atom == DW_OP_regx)
        return (struct unwind_recipe){.kind = RECIPE_REGISTER, .from = ops[0].number};
    if (n_ops == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
        return (struct unwind_recipe){.kind = RECIPE_AT_CFA, .offset = ops[1].number};
    bool is_value = ops[n_ops - 1].atom == DW_OP_stack_value;
    return expression_recipe(!is_value, ops, n_ops - is_value);
}

static bool is_plain_cfa(const Dwarf_Op *ops, size_t n_ops)
{
    return n_ops == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
}

static struct unwind_rule *compile_rule(Dwarf_Frame *frame, bool signal_frame)
{
    struct unwind_rule head = {.signal_frame = signal_frame};
    struct unwind_recipe saved[REGISTER_COUNT];
    Dwarf_Op *ops = NULL;
    size_t n_ops = 0;
    if (dwarf_frame_cfa(frame, &ops, &n_ops) != 0 || !n_ops)
        return NULL;
    head.cfa = compile_cfa(ops, n_ops);

    for (int number = 0; number < REGISTER_COUNT; number++) {
        Dwarf_Op scratch[3];
        if (dwarf_frame_register(frame, number, scratch, &ops, &n_ops) != 0)
            continue;
        /* "Undefined" is believed of the return address only: libdw also says it of rbx wherever
         * a function leaves rbx alone. */
        if (!n_ops)
            head.outermost |= number == REGISTER_PC && ops;
        else if (number != REGISTER_SP || !is_plain_cfa(ops, n_ops)) {
            saved[head.n_saved] = compile_saved(ops, n_ops);
            saved[head.n_saved++].into = (uint32_t)number;
        }
    }

    struct unwind_rule *rule = g_malloc(sizeof *rule + head.n_saved * sizeof *saved);
    *rule = head;
    for (size_t i = 0; i < head.n_saved; i++)
        rule->saved[i] = saved[i];
    return rule;
}

/* glibc's clone and clone3 end their unwind data just before "syscall; test %rax,%rax; jl; je;
 * ret", because no one rule fits both threads that come out of it. */
static bool is_after_clone(const struct elf_image *image, uint64_t address)
{
    static const uint8_t start[] = {0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c};
    enum {
        LENGTH = 10
    };
    uint8_t around[2 * LENGTH - 1];
    if (!elf_image_read(image, address - (LENGTH - 1), around, sizeof around))
        return false;
    for (const uint8_t *code = around; code < around + LENGTH; code++)
        if (memcmp(code, start, sizeof start) == 0 && code[7] == 0x74 && code[9] == 0xc3)
            return true;
    return false;
}

/* The entry point of glibc's dynamic loader has none either. It begins "mov %rsp,%rdi; call". */
static bool is_in_loader_entry(const struct elf_image *image, uint64_t address)
{
    static const uint8_t start[] = {0x48, 0x89, 0xe7, 0xe8};
    enum {
        LENGTH = 64
    };
    uint8_t code[sizeof start];
    uint64_t entry = elf_image_entry(image);
    return address - entry < LENGTH && elf_image_read(image, entry, code, sizeof code) &&
           memcmp(code, start, sizeof start) == 0;
}

static const struct unwind_rule *rule_for_gap(const struct elf_image *image, uint64_t address)
{
    if (is_in_loader_entry(image, address))
        return &outermost_rule;
    return is_after_clone(image, address) ? &after_clone_rule : NULL;
}

const struct unwind_rule *unwind_table_find(struct unwind_table *table, uint64_t address)
{
    size_t index = sorted_count_up_to(table->ranges, address);
    struct range *next =
        index < table->ranges->len ? &g_array_index(table->ranges, struct range, index) : NULL;
    if (next && next->start <= address)
        return next->rule;

    g_autofree Dwarf_Frame *frame = NULL;
    if (!table->cfi || dwarf_cfi_addrframe(table->cfi, address, &frame) != 0)
        return rule_for_gap(table->image, address);

    /* A range reaches down only to the addresses asked about. The start that libdw reports is too
     * low after DW_CFA_restore_state, where it spans the epilogue before. */
    struct range range = {.start = address};
    bool signal_frame = false;
    if (dwarf_frame_info(frame, NULL, &range.end, &signal_frame) != REGISTER_PC ||
        range.end <= address)
        return NULL;
    if (next && next->end <= range.end) {
        next->start = address;
        return next->rule;
    }
    range.rule = compile_rule(frame, signal_frame);
    if (range.rule)
        g_array_insert_val(table->ranges, (guint)index, range);
    return range.rule;
}
