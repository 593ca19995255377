#include "unit.h"

#include "symbols/kernel_symbols.h"

static char *name_at(uint64_t address)
{
    OWNED_FD fd = file_of_text("ffffffffc0000000 t probe\t[driver]\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81000100 W schedule\n"
                               "ffffffff81000100 T __sched_text_start\n"
                               "ffffffff81000200 T _etext\n"
                               "ffffffff81000300 D jiffies\n");
    struct error err;
    OWNED(kernel_symbols) symbols = kernel_symbols_new(fd, &err);
    assert_non_null(symbols);
    return g_strdup(kernel_symbols_find(symbols, address));
}

TEST(function_reaches_to_the_next_and_section_marks_do_not_hide_it)
{
    assert_new_text(name_at(0xffffffff810000ff), "startup_64");
    assert_new_text(name_at(0xffffffff81000100), "schedule");
}

TEST(function_of_a_module_is_named_without_the_module)
{
    assert_new_text(name_at(0xffffffffc0000010), "probe");
}

TEST(address_outside_the_listed_code_has_no_name)
{
    assert_new_text(name_at(0xffffffff80ffffff), NULL);
    assert_new_text(name_at(0xffffffff81000200), NULL);
    assert_new_text(name_at(0xffffffff81000300), NULL);
    assert_new_text(name_at(0xffffffffc1000000), NULL);
}

TEST(list_of_hidden_addresses_is_a_denial)
{
    OWNED_FD fd = file_of_text("0000000000000000 T startup_64\n0000000000000000 T schedule\n");
    struct error err;
    assert_null(kernel_symbols_new(fd, &err));
    assert_int_equal(err.kind, ERROR_DENIED);
}

TEST(padding_counts_as_the_function_that_follows_it)
{
    OWNED_FD fd = file_of_text("ffffffff81000000 T before\n"
                               "ffffffff810000f0 T __pfx_schedule\n"
                               "ffffffff81000100 T schedule\n");
    struct error err;
    OWNED(kernel_symbols) symbols = kernel_symbols_new(fd, &err);
    assert_string_equal(kernel_symbols_find(symbols, 0xffffffff810000ef), "before");
    assert_string_equal(kernel_symbols_find(symbols, 0xffffffff810000f8), "schedule");
    assert_string_equal(kernel_symbols_find(symbols, 0xffffffff81000108), "schedule");
}

TEST(list_is_read_past_the_kernels_own_code_only_for_an_address_outside_it)
{
    g_autoptr(GString) text = g_string_new("ffff800008000000 T _stext\n");
    for (unsigned i = 0; i < 10000; i++)
        g_string_append_printf(text, "ffff8000080%04x0 T f%u\n", i, i);
    g_string_append(text, "ffff800009000000 R _etext\n");
    for (unsigned i = 0; i < 10000; i++)
        g_string_append_printf(text, "ffff80000a0%04x0 D d%u\n", i, i);
    g_string_append(text, "ffff800001000000 t below\t[driver]\n");
    OWNED_FD fd = file_of_text(text->str);
    struct error err;
    OWNED(kernel_symbols) symbols = kernel_symbols_new(fd, &err);
    for (unsigned i = 0; i < 10000; i++) {
        g_autofree char *name = g_strdup_printf("f%u", i);
        assert_string_equal(kernel_symbols_find(symbols, 0xffff800008000000 + 16UL * i), name);
    }
    assert_true(lseek(fd, 0, SEEK_CUR) < (off_t)text->len * 2 / 3);
    assert_string_equal(kernel_symbols_find(symbols, 0xffff800001000004), "below");
    assert_string_equal(kernel_symbols_find(symbols, 0xffff800008000014), "f1");
}
