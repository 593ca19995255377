#include "unit.h"

#include "worker/maps_file.h"

#include <sys/sysmacros.h>

static const struct maps_entry *entry_at(const GArray *entries, size_t index)
{
    assert_true(index < entries->len);
    return &g_array_index(entries, struct maps_entry, index);
}

TEST(only_executable_mappings_are_listed)
{
    g_autoptr(GArray) entries = maps_file_read(
        file_of_text("00400000-00401000 r--p 00000000 103:2f 173521     /app/server\n"
                     "00401000-00452000 r-xp 00001000 103:2f 173521     /app/server\n"
                     "00652000-00653000 rw-p 00000000 00:00 0           [heap]\n"));
    struct mapping_facts expected = {0x401000, 0x452000, 0x1000, makedev(0x103, 0x2f), 173521};
    assert_int_equal(entries->len, 1);
    assert_memory_equal(&entry_at(entries, 0)->mapping, &expected, sizeof expected);
    assert_string_equal(entry_at(entries, 0)->path, "/app/server");
}

TEST(path_may_be_empty_or_hold_spaces)
{
    g_autoptr(GArray) entries =
        maps_file_read(file_of_text("1000-2000 rwxp 00000000 00:00 0 \n"
                                    "2000-3000 r-xp 00000000 08:01 7    /my app/a.so (deleted)\n"));
    assert_string_equal(entry_at(entries, 0)->path, "");
    assert_string_equal(entry_at(entries, 1)->path, "/my app/a.so (deleted)");
}

TEST(broken_lines_do_not_hide_later_ones)
{
    g_autoptr(GArray) entries = maps_file_read(file_of_text("\n"
                                                            "nonsense\n"
                                                            "1000-2000 r-x\n"
                                                            "1000-2000 r-xp 0 08\n"
                                                            "3000-4000 r-xp 0 08:01 7 /last"));
    assert_int_equal(entries->len, 1);
    assert_string_equal(entry_at(entries, 0)->path, "/last");
}
