#include "../unit.h"

#include "base/clock.h"
#include "recall/moment.h"

/* It is 14:20 on 2 January 2026, an hour east of Greenwich. */
static char *spelt(const char *since, const char *until)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_iso8601("2026-01-02T14:20:00+01:00", NULL);
    struct moments moments;
    struct error err;
    if (!moments_parse(since, until, now, &moments, &err))
        return g_strdup(err.cause);
    GString *text = g_string_new(NULL);
    const int64_t both[] = {moments.since_ns, moments.until_ns};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        int64_t seconds = both[i] / (int64_t)NS_PER_S;
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
        g_autofree char *part = seconds > 0 ? g_date_time_format(time, "%m-%d %T")
                                            : g_strdup_printf("%d", (int)seconds);
        g_string_append_printf(text, "%s%s", i ? ", " : "", part);
    }
    return g_string_free(text, false);
}

TEST(an_age_is_left_for_the_daemon_to_count_back)
{
    assert_new_text(spelt("10m", "5m"), "-600, -300");
    assert_new_text(spelt("-1.5h", "Now"), "-5400, 0");
    assert_new_text(spelt(" 2d ago ", "30"), "-172800, -30");
}

TEST(a_time_of_day_is_the_last_one_that_has_come)
{
    assert_new_text(spelt("14:05", "14:06:30"), "01-02 13:05:00, 01-02 13:06:30");
    assert_new_text(spelt("23:50", "0:10"), "01-01 22:50:00, 01-01 23:10:00");
    assert_new_text(spelt("14:00", "14:30"), "01-02 13:00:00, 01-02 13:30:00");
    assert_new_text(spelt("13:05:09Z", "13:10 UTC"), "01-02 13:05:09, 01-02 13:10:00");
    assert_new_text(spelt("02:00+13:00", "now"), "01-02 13:00:00, 0");
}

TEST(a_date_may_come_with_a_time_and_a_zone)
{
    assert_new_text(spelt("2026-01-01", "2026-01-02 9:00"), "12-31 23:00:00, 01-02 08:00:00");
    assert_new_text(spelt("2026-01-02t03:04:05.678z", "2026-01-02T03:04:05-0230"),
                    "01-02 03:04:05, 01-02 05:34:05");
}

TEST(what_is_no_time_or_no_span_is_refused)
{
    assert_new_text(spelt("24:61", "now"), "\"24:61\" is no time for --since");
    assert_new_text(spelt("1h", ""), "\"\" is no time for --until");
    assert_new_text(spelt("02/01/2026", "now"), "\"02/01/2026\" is no time for --since");
    assert_new_text(spelt("14:10", "14:05"), "--since 14:10 is not before --until 14:05");
    assert_new_text(spelt("now", "now"), "--since now is not in the past");
}
