#include "own_code.h"

#include "made_elf.h"
#include "object/frame_finder.h"
#include "object/unwind_table.h"

#include <gnu/libc-version.h>
#include <inttypes.h>

/* As in "sp+16 r16@-8": the CFA, and each register that is in a slot. */
static char *describe(uint16_t machine, const char *hex, uint64_t inside, bool is_return)
{
    OWNED(made_elf) made = made_elf_of_code(machine, hex);
    OWNED(machine_code) code = machine_code_new(made->image);
    OWNED(frame_finder) finder = frame_finder_new(code);
    OWNED(unwind_rule) rule = frame_finder_find(finder, MADE_START + inside - is_return, is_return);
    if (!rule)
        return NULL;
    assert_true(rule->inferred);
    GString *text = g_string_new(rule->cfa.kind == RECIPE_AT_REGISTER ? "*" : "");
    g_string_append_printf(text, "%s%+" PRId64, rule->cfa.from == REGISTER_SP ? "sp" : "fp",
                           (int64_t)rule->cfa.offset);
    for (const struct unwind_recipe *r = rule->saved; r < rule->saved + rule->n_saved; r++)
        if (r->kind == RECIPE_AT_CFA)
            g_string_append_printf(text, " r%u@%" PRId64, r->into, (int64_t)r->offset);
    return g_string_free(text, false);
}

#define assert_at(machine, hex, inside, rule)                                                      \
    assert_new_text(describe(machine, hex, inside, false), rule)
#define assert_on_return(machine, hex, inside, rule)                                               \
    assert_new_text(describe(machine, hex, inside, true), rule)

TEST(each_instruction_of_a_prologue_and_an_epilogue_has_its_own_frame)
{
    /* push rbx; sub $16,rsp; call *rax; add $16,rsp; pop rbx; ret */
    const char *code = "53 4883ec10 ffd0 4883c410 5b c3";
    assert_at(EM_X86_64, code, 0, "sp+8 r16@-8");
    assert_at(EM_X86_64, code, 1, "sp+16 r16@-8 r3@-16");
    assert_on_return(EM_X86_64, code, 7, "sp+32 r16@-8 r3@-16");
    assert_at(EM_X86_64, code, 12, "sp+8 r16@-8");
}

TEST(frame_of_varying_size_is_found_through_the_frame_pointer)
{
    /* push rbp; mov rsp,rbp; sub rdi,rsp; call *rax; leave; ret */
    assert_on_return(EM_X86_64, "55 4889e5 4829fc ffd0 c9 c3", 9, "fp+16 r16@-8 r6@-16");
}

TEST(call_that_never_returns_does_not_lend_the_next_functions_frame)
{
    /* sub $24,rsp; call *rax. Then: push rbx; call *rax; pop rbx; ret */
    assert_on_return(EM_X86_64, "4883ec18 ffd0  53 ffd0 5b c3", 6, "sp+32 r16@-8");
}

TEST(jump_of_a_switch_is_not_taken_for_a_return)
{
    /* push rbx; cmp $5,edi; ja 1f; add rdx,rax; jmp *rax; 1: pop rbx; ret */
    assert_at(EM_X86_64, "909090 53 83ff05 7705 4801d0 ffe0 5b c3", 12, "sp+16 r16@-8 r3@-16");
}

TEST(jump_to_an_argument_is_a_tail_call)
{
    assert_at(EM_X86_64, "c3 ffe2", 1, "sp+8 r16@-8");
}

TEST(code_that_proves_nothing_gets_no_rule)
{
    assert_at(EM_X86_64, "c3 ebfe", 1, NULL);           /* an endless loop */
    assert_at(EM_X86_64, "c3 4801d0 ffe0", 1, NULL);    /* an interpreter's dispatch */
    assert_at(EM_X86_64, "488b27 c3", 0, NULL);         /* a switch of stacks */
    assert_at(EM_X86_64, "6a00 ff2500000000", 0, NULL); /* lazy binding */
}

TEST(realigned_main_of_32_bit_code_keeps_its_cfa_in_its_frame)
{
    /* call *eax; mov -4(ebp),ecx; leave; lea -4(ecx),esp; ret */
    assert_on_return(EM_386, "ffd0 8b4dfc c9 8d61fc c3", 2, "*fp-4 r16@-4");
}

TEST(arm64_return_address_moves_from_its_register_to_its_slot)
{
    /* paciasp; stp x29,x30,[sp,#-32]!; blr x0; ldp x29,x30,[sp],#32; retaa */
    const char *code = "3f2303d5 fd7bbea9 00003fd6 fd7bc2a8 ff0b5fd6";
    assert_at(EM_AARCH64, code, 4, "sp+0");
    assert_on_return(EM_AARCH64, code, 12, "sp+32 r16@-24 r6@-32");
}

TEST(arm64_frame_may_be_sized_by_a_register)
{
    /* blr x0; ldr x30,[sp]; mov x12,#0x2000; add sp,sp,x12; ret */
    const char *code = "00003fd6 fe0340f9 0c0084d2 ff632c8b c0035fd6";
    assert_on_return(EM_AARCH64, code, 4, "sp+8192 r16@-8192");
}

TEST(arm64_call_that_never_returns_is_found_from_its_entry)
{
    /* stp x29,x30,[sp,#-32]!; blr x0. Then: sub sp,sp,#16; str x30,[sp]; ldr x30,[sp]; add; ret */
    const char *code = "fd7bbea9 00003fd6  ff4300d1 fe0300f9 fe0340f9 ff430091 c0035fd6";
    assert_on_return(EM_AARCH64, code, 8, "sp+32 r16@-24");
}

TEST(function_starts_before_the_blocks_that_its_branches_lead_to)
{
    /* ret. Then: test edi,edi; je 1f; ret; 1: inc eax; ret */
    OWNED(made_elf) made = made_elf_of_code(EM_X86_64, "c3  85ff 7401 c3 ffc0 c3");
    OWNED(machine_code) code = machine_code_new(made->image);
    OWNED(frame_finder) finder = frame_finder_new(code);
    uint64_t start = 0;
    assert_true(frame_finder_function_start(finder, MADE_START + 8, &start));
    assert_int_equal(start, MADE_START + 1);
}

TEST(only_the_end_of_a_call_can_be_returned_to)
{
    OWNED(made_elf) made = made_elf_of_code(EM_X86_64, "90 e800010000 90 ff5008 90");
    OWNED(machine_code) code = machine_code_new(made->image);
    for (uint64_t inside = 1; inside <= 11; inside++)
        assert_int_equal(machine_code_follows_call(code, MADE_START + inside),
                         inside == 6 || inside == 10);
}

/* The compiler's own tables are the known answer. Most of what differs is on the way to abort. */
TEST(frames_read_from_libcs_code_are_those_of_its_tables)
{
    enum {
        STRIDE = 199
    };
    OWNED(own_code) libc = own_code_at(gnu_get_libc_version());
    OWNED(unwind_table) table = unwind_table_new(libc->image);
    OWNED(machine_code) code = machine_code_new(libc->image);
    OWNED(frame_finder) finder = frame_finder_new(code);
    GElf_Shdr text;
    assert_non_null(elf_image_section(libc->image, ".text", &text));

    unsigned n_seen = 0;
    unsigned n_asked = 0;
    unsigned n_found = 0;
    unsigned n_different = 0;
    struct instruction instruction;
    for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size; at += instruction.length) {
        if (!machine_code_decode(code, at, &instruction))
            instruction = (struct instruction){.length = 1, .is_padding = true};
        const struct unwind_rule *stated =
            instruction.is_padding || n_seen++ % STRIDE ? NULL : unwind_table_find(table, at);
        if (!stated || stated->cfa.kind != RECIPE_REGISTER)
            continue;
        OWNED(unwind_rule) read = frame_finder_find(finder, at, false);
        n_asked++;
        n_found += read != NULL;
        n_different +=
            read && read->cfa.from == stated->cfa.from && read->cfa.offset != stated->cfa.offset;
    }
    print_message("%u places, %u rules, %u different\n", n_asked, n_found, n_different);
    assert_true(n_asked > 500 && n_found > n_asked * 0.9 && n_different < n_asked * 0.01);
}
