#include "own_code.h"

#include "object/landmark.h"
#include "object/unwind_table.h"

#include <dwarf.h>
#include <gnu/libc-version.h>
#include <inttypes.h>

/* A function that returns early. libdw says that the rule after DW_CFA_restore_state starts where
 * the remembered one did, which would take in the epilogue between them. */
extern const char specimen[];
__asm__(".pushsection .text\n"
        ".globl specimen\n"
        "specimen: .cfi_startproc\n"
        "  push %rbx\n" /* 0 */
        "  .cfi_def_cfa_offset 16\n"
        "  .cfi_offset %rbx, -16\n"
        "  nop\n"      /* 1 */
        "  pop %rbx\n" /* 2 */
        "  .cfi_remember_state\n"
        "  .cfi_def_cfa_offset 8\n"
        "  ret\n" /* 3 */
        "  .cfi_restore_state\n"
        "  nop\n" /* 4 */
        "  .cfi_undefined %rip\n"
        "  hlt\n" /* 5 */
        "  .cfi_endproc\n"
        "  int3\n" /* 6 */
        ".popsection\n");

/* As in glibc's clone, whose unwind data ends before these ten bytes. */
extern const char clone_tail[];
__asm__(".pushsection .text\n"
        ".globl clone_tail\n"
        "clone_tail: syscall\n"
        "  test %rax, %rax\n"
        "  jl 1f\n"
        "  je 1f\n"
        "  ret\n"
        "1: .fill 16, 1, 0xcc\n"
        ".popsection\n");

enum {
    RBX = 3
};

TEST(rule_gives_the_cfa_and_the_saved_registers)
{
    OWNED(own_code) code = own_code_at(specimen);
    OWNED(unwind_table) table = unwind_table_new(code->image);
    const struct unwind_rule *rule = unwind_table_find(table, code->address + 1);
    assert_int_equal(rule->cfa.kind, RECIPE_REGISTER);
    assert_int_equal(rule->cfa.from, REGISTER_SP);
    assert_int_equal(rule->cfa.offset, 16);
    assert_int_equal(rule->n_saved, 2);
    assert_int_equal(unwind_rule_recipe(rule, RBX)->offset, -16);
    assert_int_equal(unwind_rule_recipe(rule, REGISTER_PC)->offset, -8);
}

TEST(restored_rule_does_not_swallow_the_epilogue_before_it)
{
    static const uint64_t frame_bytes[] = {8, 16, 16, 8, 16};
    OWNED(own_code) code = own_code_at(specimen);
    OWNED(unwind_table) table = unwind_table_new(code->image);
    for (size_t i = COUNT_OF(frame_bytes); i-- > 0;)
        assert_int_equal(unwind_table_find(table, code->address + i)->cfa.offset, frame_bytes[i]);
}

TEST(undefined_return_address_marks_the_outermost_frame)
{
    OWNED(own_code) code = own_code_at(specimen);
    OWNED(unwind_table) table = unwind_table_new(code->image);
    assert_true(unwind_table_find(table, code->address + 5)->outermost);
    assert_false(unwind_table_find(table, code->address + 4)->outermost);
}

TEST(byte_after_a_function_has_no_rule)
{
    OWNED(own_code) code = own_code_at(specimen);
    OWNED(unwind_table) table = unwind_table_new(code->image);
    assert_non_null(unwind_table_find(table, code->address + 5));
    assert_null(unwind_table_find(table, code->address + 6));
}

TEST(gap_after_clones_system_call_is_recognised_by_its_code)
{
    OWNED(own_code) code = own_code_at(clone_tail);
    for (size_t i = 0; i < 10; i++) {
        OWNED(unwind_rule) rule = landmark_rule(code->image, code->address + i, false);
        assert_true(rule->after_clone);
    }
    assert_null(landmark_rule(code->image, code->address + 10, false));
}

/* Compares the CFA, and the slots of registers that are saved at a fixed distance from it. */
static bool agrees(const struct unwind_rule *rule, Dwarf_Frame *frame)
{
    Dwarf_Op scratch[3];
    Dwarf_Op *ops;
    size_t n_ops;
    if (!rule || dwarf_frame_cfa(frame, &ops, &n_ops) != 0)
        return false;
    bool same = ops[0].atom == DW_OP_bregx
                    ? rule->cfa.from == ops[0].number && rule->cfa.offset == ops[0].number2
                    : rule->cfa.n_ops == n_ops;
    for (unsigned number = 0; same && number <= REGISTER_PC; number++) {
        const struct unwind_recipe *recipe = unwind_rule_recipe(rule, number);
        dwarf_frame_register(frame, (int)number, scratch, &ops, &n_ops);
        bool in_slot = n_ops == 2 && ops[1].atom == DW_OP_plus_uconst;
        same = recipe && recipe->kind == RECIPE_AT_CFA ? in_slot && recipe->offset == ops[1].number
                                                       : !in_slot;
    }
    return same;
}

static GArray *shuffled_code_addresses(Elf *elf)
{
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            for (uint64_t at = segment.p_vaddr; at < segment.p_vaddr + segment.p_filesz; at++)
                g_array_append_val(addresses, at);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t *all = (uint64_t *)addresses->data;
    for (gint32 n = (gint32)addresses->len; n > 1; n--) {
        gint32 pick = g_rand_int_range(random, 0, n);
        uint64_t picked = all[pick];
        all[pick] = all[n - 1];
        all[n - 1] = picked;
    }
    return addresses;
}

static void assert_order_does_not_matter(const void *place, guint max_lookups)
{
    OWNED(own_code) code = own_code_at(place);
    OWNED(unwind_table) table = unwind_table_new(code->image);
    Elf *elf = elf_image_handle(code->image);
    Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);
    g_autoptr(GArray) addresses = shuffled_code_addresses(elf);
    guint n_lookups = MIN(addresses->len, max_lookups);
    guint n_rules = 0;
    for (guint i = 0; i < n_lookups; i++) {
        uint64_t address = g_array_index(addresses, uint64_t, i);
        const struct unwind_rule *rule = unwind_table_find(table, address);
        g_autofree Dwarf_Frame *frame = NULL;
        bool has_rule = dwarf_cfi_addrframe(cfi, address, &frame) == 0;
        if (has_rule ? !agrees(rule, frame) : rule != NULL)
            fail_msg("the table and libdw differ at 0x%" PRIx64, address);
        n_rules += has_rule;
    }
    dwarf_cfi_end(cfi);
    assert_true(n_rules > n_lookups / 2);
}

TEST(every_address_of_this_program_gets_libdws_rule_in_random_order)
{
    assert_order_does_not_matter(specimen, G_MAXUINT);
}

TEST(addresses_all_over_libc_get_libdws_rule_in_random_order)
{
    assert_order_does_not_matter(gnu_get_libc_version(), 100000);
}
