#include "unit.h"

#include "symbols/debug_link.h"

static char *places_of(struct debug_link link, const char *origin, const char *root)
{
    g_auto(GStrv) places = debug_link_places(&link, origin, root);
    return g_strjoinv(" ", places);
}

TEST(build_id_comes_before_the_places_of_a_name)
{
    assert_new_text(places_of((struct debug_link){"abcdef", .name = "a.dbg"}, "/app/a", "/d"),
                    "/d/.build-id/ab/cdef.debug /app/a.dbg /app/.debug/a.dbg /d/app/a.dbg");
}

TEST(file_is_not_its_own_debug_file)
{
    assert_new_text(places_of((struct debug_link){.name = "a"}, "/app/a", "/d"),
                    "/app/.debug/a /d/app/a");
}

TEST(dwz_file_moves_with_the_debug_root)
{
    assert_new_text(places_of((struct debug_link){.name = "/usr/lib/debug/.dwz/x"}, NULL, "/d"),
                    "/d/.dwz/x");
}

TEST(build_id_that_is_not_hexadecimal_makes_no_path)
{
    assert_null(debug_link_of_build_id("ab/../../etc"));
    assert_null(debug_link_of_build_id("abc"));
    assert_null(debug_link_of_build_id(""));
    OWNED(debug_link) link = debug_link_of_build_id("00ff");
    assert_new_text(debug_link_build_id_path(link), ".build-id/00/ff.debug");
}
