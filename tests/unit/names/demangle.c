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
