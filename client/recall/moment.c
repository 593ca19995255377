#include "recall/moment.h"

#include <string.h>

#include "base/clock.h"
#include "base/quantity.h"

#define DATE "(?<date>\\d{4}-\\d\\d-\\d\\d)"
#define TIME "(?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d([.,]\\d{1,9})?))?"
#define ZONE "(?<zone>Z|UTC|[+-]\\d\\d(:?\\d\\d)?)"

enum {
    FIRST_YEAR = 1971,
    LAST_YEAR = 2200,
};

struct moment {
    int64_t ns;
    GDateTime *time_of_day; /* if no date was given */
};

static void moment_clear(struct moment *moment)
{
    g_clear_pointer(&moment->time_of_day, g_date_time_unref);
}

static int64_t unix_ns_of(GDateTime *time)
{
    return g_date_time_to_unix(time) * (int64_t)NS_PER_S +
           g_date_time_get_microsecond(time) * (int64_t)NS_PER_US;
}

static bool parse_age(const char *text, int64_t *ns)
{
    g_autofree char *bare =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, " AGO") ? 4 : 0));
    uint64_t age_ns = 0;
    bool ok = g_str_equal(text, "NOW") || quantity_duration(bare + (*bare == '-'), &age_ns);
    *ns = -(int64_t)age_ns;
    return ok;
}

static char *part_or(const GMatchInfo *match, const char *name, const char *otherwise)
{
    g_autofree char *part = g_match_info_fetch_named(match, name);
    return g_strdup(part && *part ? part : otherwise);
}

/* Spells it out in full, for GLib to read. */
static GDateTime *parse_time(const char *text, GDateTime *now, bool *has_date)
{
    g_autoptr(GRegex) form = g_regex_new("^(" DATE "($|[T ]))?(" TIME " ?" ZONE "?)?$",
                                         G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!*text || !g_regex_match(form, text, 0, &match))
        return NULL;
    g_autofree char *today = g_date_time_format(now, "%F");
    g_autofree char *date = part_or(match, "date", "");
    g_autofree char *hour = part_or(match, "hour", "00");
    g_autofree char *minute = part_or(match, "minute", "00");
    g_autofree char *second = part_or(match, "second", "00");
    g_autofree char *zone = part_or(match, "zone", "");
    g_autofree char *full =
        g_strdup_printf("%sT%s%s:%s:%s%s", *date ? date : today, hour[1] ? "" : "0", hour, minute,
                        second, *zone == 'U' ? "Z" : zone);
    *has_date = *date;
    return g_date_time_new_from_iso8601(full, g_date_time_get_timezone(now));
}

static bool parse(const char *flag, const char *typed, GDateTime *now, struct moment *moment,
                  struct error *err)
{
    g_autofree char *text = g_strstrip(g_ascii_strup(typed, -1));
    if (parse_age(text, &moment->ns))
        return true;
    bool has_date = false;
    g_autoptr(GDateTime) time = parse_time(text, now, &has_date);
    if (!time || g_date_time_get_year(time) < FIRST_YEAR || g_date_time_get_year(time) > LAST_YEAR)
        return error_set(
            err, ERROR_USAGE, 0,
            "write it like 10m, 14:05, 14:05:30Z, 2026-01-02 or 2026-01-02T14:05:00+01:00",
            "\"%s\" is no time for %s", typed, flag);
    /* In another zone, it may already be tomorrow. */
    for (int days = 1;
         !has_date && (!moment->time_of_day || g_date_time_compare(moment->time_of_day, now) > 0);
         days--) {
        moment_clear(moment);
        moment->time_of_day = g_date_time_add_days(time, days);
    }
    moment->ns = unix_ns_of(has_date ? time : moment->time_of_day);
    return true;
}

bool moments_parse(const char *since, const char *until, GDateTime *now, struct moments *moments,
                   struct error *err)
{
    __attribute__((cleanup(moment_clear))) struct moment first = {0};
    __attribute__((cleanup(moment_clear))) struct moment last = {0};
    if (!parse("--since", since, now, &first, err) || !parse("--until", until, now, &last, err))
        return false;
    int64_t now_ns = unix_ns_of(now);
    int64_t first_ns = first.ns > 0 ? first.ns : now_ns + first.ns;
    /* At 14:20, "from 14:00 until 14:30" is not about yesterday. */
    if (last.time_of_day && last.ns <= first_ns &&
        first_ns - last.ns > (int64_t)NS_PER_S * 12 * 3600) {
        g_autoptr(GDateTime) next = g_date_time_add_days(last.time_of_day, 1);
        last.ns = unix_ns_of(next);
    }
    *moments = (struct moments){first.ns, last.ns};
    if (first_ns >= now_ns)
        return error_set(err, ERROR_USAGE, 0,
                         "10m is ten minutes ago; a time with no zone is this machine's",
                         "--since %s is not in the past", since);
    return first_ns < (last.ns > 0 ? last.ns : now_ns + last.ns) ||
           error_set(err, ERROR_USAGE, 0, "the earlier goes first, as in --since 10m --until 5m",
                     "--since %s is not before --until %s", since, until);
}
