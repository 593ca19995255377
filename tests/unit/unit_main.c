/* unit_main.c: runs the tests of one file. An argument, which may hold * and ?, picks some. */
#include "unit.h"

static GArray *tests;

void unit_enter(struct CMUnitTest test)
{
    if (!tests)
        tests = g_array_new(false, false, sizeof test);
    g_array_append_val(tests, test);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    /* cmocka_run_group_tests takes only an array whose size the compiler knows. */
    return _cmocka_run_group_tests(argv[0], (const struct CMUnitTest *)tests->data, tests->len,
                                   NULL, NULL) != 0;
}
