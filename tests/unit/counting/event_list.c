#include "unit.h"

#include "broker/events/event_list.h"
#include "broker/procfs.h"

/* The names, each after "+" if it joins a group and "," if not. */
static char *names_in(const char *text)
{
    struct error err;
    g_autoptr(GArray) events = event_list_parse(text, true, 16, &err);
    if (!events)
        return g_strdup(err.cause);
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < events->len; i++) {
        const struct listed_event *event = &g_array_index(events, struct listed_event, i);
        g_string_append_printf(names, "%c%s", event->joins_group ? '+' : ',', event->name);
    }
    return g_string_free(names, false);
}

TEST(commas_part_events_except_between_slashes)
{
    assert_new_text(names_in(" cs , software/config=2,config1=0/u,r1"),
                    ",cs,software/config=2,config1=0/u,r1");
}

TEST(group_gives_its_modifiers_to_each_member)
{
    assert_new_text(names_in("{cycles,instructions:p,software/config=2/}:u,{cs}"),
                    ",cycles:u+instructions:pu+software/config=2/u,cs");
}

TEST(malformed_lists_are_refused)
{
    static const char *const texts[] = {"",    ",",      "cs,",   "{}",    "{cs",
                                        "cs}", "{{cs}}", "{cs}u", "{cs}:", "{cs,}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        g_autofree char *cause = names_in(texts[i]);
        assert_true(g_str_has_suffix(cause, "is malformed"));
    }
}

TEST(caller_who_may_not_trace_learns_nothing_of_other_events)
{
    static const char *const texts[] = {
        "sched:*", "no:such", "software/config=2/", "nopmu/a/", "r1", "INST_RETIRED.ANY", "{cs}:D"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct error err;
        assert_null(event_list_parse(texts[i], false, 16, &err));
        assert_int_equal(err.kind, ERROR_DENIED);
    }
}

TEST(name_of_a_task_cannot_forge_its_state)
{
    struct task_stat stat;
    assert_true(procfs_parse_stat(
        "7 (a) R 1 ) D 1 7 7 0 -1 4194368 1 0 0 0 11 12 100 200 20 0 1 0 9 8192 33 0", &stat));
    assert_int_equal(stat.state, 'D');
    assert_false(stat.has_execed);
    assert_int_equal(stat.user_ticks, 111);
    assert_int_equal(stat.kernel_ticks, 212);
    assert_int_equal(stat.resident_pages, 33);
}
