#include "own_code.h"

#include "object/symbol_table.h"

/* Symbols at known distances from `specimens`. */
extern const char specimens[];
__asm__(".macro function name, offset, size\n"
        "  .set \\name, specimens + \\offset\n"
        "  .type \\name, @function\n"
        "  .size \\name, \\size\n"
        ".endm\n"
        ".pushsection .text\n"
        "specimens: .fill 0x100, 1, 0xcc\n"
        ".globl specimens, __send, send_all, send_all_nocancel, sizeless_alias\n"
        "function before_gap, 0x10, 0x10\n"
        "function after_gap, 0x30, 0x10\n"
        "function __send, 0x40, 0x10\n"
        "function send_all_nocancel, 0x40, 0x10\n"
        "function send_all, 0x40, 0x10\n"
        "function local, 0x40, 0x10\n"
        "function outer, 0x60, 0x20\n"
        "function sizeless_alias, 0x60, 0\n"
        "function inner, 0x68, 0x8\n"
        "function sizeless, 0x90, 0\n"
        ".set table, specimens + 0xa0\n"
        ".size table, 0x10\n"
        ".type table, @object\n"
        ".popsection\n");

static char *name_at(uint64_t offset)
{
    OWNED(own_code) code = own_code_at(specimens);
    OWNED(symbol_table) table = symbol_table_new_empty();
    struct error err;
    assert_true(symbol_table_add(table, elf_image_handle(code->image), &err));
    return g_strdup(symbol_table_find(table, code->address + offset));
}

TEST(gap_between_functions_gets_neither_name)
{
    assert_new_text(name_at(0x10), "before_gap");
    assert_new_text(name_at(0x1f), "before_gap");
    assert_new_text(name_at(0x20), NULL);
    assert_new_text(name_at(0x2f), NULL);
    assert_new_text(name_at(0x30), "after_gap");
}

TEST(alias_that_a_programmer_would_call_is_chosen)
{
    assert_new_text(name_at(0x48), "send_all");
}

TEST(alias_with_no_size_does_not_hide_the_function)
{
    assert_new_text(name_at(0x61), "outer");
}

TEST(function_goes_on_after_a_symbol_inside_it)
{
    assert_new_text(name_at(0x68), "inner");
    assert_new_text(name_at(0x70), "outer");
}

TEST(symbol_with_no_size_holds_only_its_own_address)
{
    assert_new_text(name_at(0x90), "sizeless");
    assert_new_text(name_at(0x91), NULL);
}

TEST(data_names_no_code)
{
    assert_new_text(name_at(0xa0), NULL);
}
