#include "unit.h"

#include "diff/stable_name.h"

TEST(what_a_compiler_adds_to_a_name_is_dropped)
{
    static const char *const pairs[][2] = {
        {"parse.isra.0", "parse"},
        {"parse.constprop.0.isra.12", "parse"},
        {"parse.part.3.cold", "parse"},
        {"parse.cold.1", "parse"},
        {"parse.lto_priv.0", "parse"},
        {"parse.llvm.1234567890123", "parse"},
        {"parse.__uniq.2093.llvm.77", "parse"},
        {"app::parse(int) [clone .isra.0] [clone .cold]", "app::parse(int)"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"app::parse::h0123456789abcdef", "app::parse"},
        {"app::parse::h0123456789abcdef (.llvm.42)", "app::parse"},
        {"app[5f1c3a9be0d47712]::parse", "app::parse"},
        {"App$$Lambda$14/0x0000000800c03000.apply", "App$$Lambda.apply"},
        {"App$$Lambda/0x00007f2b.accept", "App$$Lambda.accept"},
        {"App$$Lambda$3.run", "App$$Lambda.run"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_new_text(stable_name_of_function(pairs[i][0]), pairs[i][1]);
}

TEST(a_name_that_only_resembles_a_clone_is_kept)
{
    static const char *const names[] = {
        "main.partition",
        "main.coldStart",
        "main.run.func1.2",
        "app::hash",
        "puts@plt",
        "get(int[16])",
        ".cold",
        "",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_new_text(stable_name_of_function(names[i]), names[i]);
}

TEST(a_module_loses_its_folder_version_and_hash)
{
    assert_new_text(stable_name_of_module("/lib/libssl.so.1.1"), "libssl.so");
    assert_new_text(stable_name_of_module("/lib/libc-2.31.so"), "libc.so");
    assert_new_text(stable_name_of_module("deps/libstd-89ab01cdef234567.so"), "libstd.so");
    assert_new_text(stable_name_of_module("/srv/api-v1.4.2 (deleted)"), "api");
    assert_new_text(stable_name_of_module("ld-linux.so.2"), "ld-linux.so");
}

TEST(stand_ins_are_told_from_names)
{
    assert_new_text(stable_name_of_stand_in("libz.so.1+0x3f0"), "libz.so.1");
    assert_new_text(stable_name_of_stand_in("[libz.so.1]"), "libz.so.1");
    assert_new_text(stable_name_of_stand_in("[unknown]"), "");
    assert_new_text(stable_name_of_stand_in("0x7f00beef"), "");
    assert_new_text(stable_name_of_stand_in("operator+"), NULL);
    assert_new_text(stable_name_of_stand_in(""), NULL);
}
