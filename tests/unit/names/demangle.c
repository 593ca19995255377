#include "unit.h"

#include "symbols/demangle.h"

TEST(cpp_overloads_keep_their_parameters)
{
    assert_new_text(demangle("_ZN4shop4Cart3addEi"), "shop::Cart::add(int)");
    assert_new_text(demangle("_ZNK4shop4Cart3addEPKc"), "shop::Cart::add(char const*) const");
}

TEST(legacy_rust_name_loses_its_hash_and_escapes)
{
    assert_new_text(demangle("_ZN4shop13Cart$LT$T$GT$3add17h0123456789abcdefE"),
                    "shop::Cart<T>::add");
}

TEST(v0_rust_name_loses_its_crate_hash)
{
    assert_new_text(demangle("_RNvNtCs1234_4shop4cart3add"), "shop::cart::add");
}

TEST(rust_name_loses_the_suffix_of_link_time_optimisation)
{
    assert_new_text(demangle("_ZN4shop3add17h0123456789abcdefE.llvm.123"), "shop::add");
    assert_new_text(demangle("_RNvCs1234_4shop3add.llvm.123"), "shop::add");
}

TEST(long_cpp_name_is_demangled_too)
{
    g_autofree char *word = g_strnfill(3000, 'a');
    g_autofree char *mangled = g_strdup_printf("_Z3000%sv", word);
    g_autofree char *expected = g_strdup_printf("%s()", word);
    assert_new_text(demangle(mangled), expected);
}

TEST(cpp_name_nested_without_end_is_left_alone)
{
    for (size_t depth = 8000; depth < 1000000; depth *= 10) {
        g_autofree char *pointers = g_strnfill(depth, 'P');
        g_autofree char *mangled = g_strdup_printf("_Z1f%si", pointers);
        assert_new_text(demangle(mangled), mangled);
    }
}

TEST(name_that_doubles_at_each_step_is_cut)
{
    g_autoptr(GString) mangled = g_string_new("_Z1f1pIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        g_string_append_printf(mangled, "S_IS%c_S%c_E", *digit, *digit);
    g_autofree char *readable = demangle(mangled->str);
    assert_true(g_str_has_prefix(readable, "f(p<int, int>, p<p<int, int>, p<int, int> >, "));
    assert_true(g_str_has_suffix(readable, "…"));
}

TEST(symbol_version_is_dropped)
{
    assert_new_text(demangle("memcpy@@GLIBC_2.14"), "memcpy");
    assert_new_text(demangle("memcpy@GLIBC_2.2.5"), "memcpy");
    assert_new_text(demangle("_Znwm@@GLIBCXX_3.4"), "operator new(unsigned long)");
}

TEST(other_names_are_left_alone)
{
    assert_new_text(demangle("i"), "i"); /* which is also how C++ mangles the type int */
    assert_new_text(demangle("main.(*Cart).Add"), "main.(*Cart).Add");
    assert_new_text(demangle("_ZN4shop99cut"), "_ZN4shop99cut");
}
