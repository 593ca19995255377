#include "unit.h"

#include "base/clock.h"
#include "commands/options.h"

static uint64_t ns_of(const char *text)
{
    uint64_t duration_ns = 0;
    struct error err;
    assert_true(options_duration(text, &duration_ns, &err));
    return duration_ns;
}

TEST(each_unit_scales_and_a_bare_number_is_seconds)
{
    assert_int_equal(ns_of("500ms"), 500 * NS_PER_MS);
    assert_int_equal(ns_of("30s"), 30 * NS_PER_S);
    assert_int_equal(ns_of("30"), 30 * NS_PER_S);
    assert_int_equal(ns_of("1.5m"), 90 * NS_PER_S);
    assert_int_equal(ns_of("2h"), 7200 * NS_PER_S);
    assert_int_equal(ns_of("7d"), 604800 * NS_PER_S);
}

TEST(only_zero_gives_the_zero_that_means_no_end)
{
    assert_int_equal(ns_of("0"), 0);
    assert_int_equal(ns_of("0.0000000000001"), 1);
}

TEST(anything_but_a_plain_decimal_and_a_unit_is_refused)
{
    static const char *const texts[] = {"",    "s",   ".",    "-1", " 1",    "1 ",    "1e3",
                                        "inf", "nan", "0x10", "1w", "1.2.3", "1m30s", "99999999h"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        if (options_duration(texts[i], &(uint64_t){0}, &err))
            fail_msg("\"%s\" was accepted", texts[i]);
    }
}
