#include "unit.h"

#include "broker/events/event_spec.h"

#include <linux/perf_event.h>

static struct event_spec parsed(const char *text)
{
    struct event_spec spec;
    struct error err;
    if (!event_spec_parse(text, true, &spec, &err))
        fail_msg("%s", err.cause);
    return spec;
}

static struct error refusal_of(const char *text)
{
    struct event_spec spec;
    struct error err;
    assert_false(event_spec_parse(text, true, &spec, &err));
    assert_int_equal(err.kind, ERROR_USAGE);
    return err;
}

TEST(names_give_the_numbers_that_perf_uses)
{
    static const struct {
        const char *text;
        uint32_t type;
        uint64_t config;
    } events[] = {
        {"cpu-clock", PERF_TYPE_SOFTWARE, 0},
        {"cs", PERF_TYPE_SOFTWARE, 3},
        {"instructions", PERF_TYPE_HARDWARE, 1},
        {"ref-cycles", PERF_TYPE_HARDWARE, 9},
        {"LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002},
        {"dTLB-stores", PERF_TYPE_HW_CACHE, 0x103},
        {"r01c2", PERF_TYPE_RAW, 0x1c2},
    };
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        assert_int_equal(parsed(events[i].text).type, events[i].type);
        assert_int_equal(parsed(events[i].text).config[0], events[i].config);
    }
}

TEST(naming_one_privilege_level_excludes_the_others)
{
    struct event_spec user = parsed("cycles:u");
    assert_true(!user.exclude_user && user.exclude_kernel && user.exclude_hypervisor);
    struct event_spec kernel = parsed("cycles:k");
    assert_true(kernel.exclude_user && !kernel.exclude_kernel);
    struct event_spec precise = parsed("cycles:pp");
    assert_true(!precise.exclude_user && !precise.exclude_kernel && precise.exclude_guest);
    assert_int_equal(precise.precision, 2);
}

TEST(cycles_follow_the_cpu_but_only_clocks_count_time)
{
    struct event_spec clock = parsed("task-clock");
    struct event_spec cycles = parsed("cycles");
    struct event_spec faults = parsed("page-faults");
    assert_true(event_spec_follows_cpu(&clock) && event_spec_is_clock(&clock));
    assert_true(event_spec_follows_cpu(&cycles) && !event_spec_is_clock(&cycles));
    assert_false(event_spec_follows_cpu(&faults));
}

TEST(misspelt_event_gets_a_suggestion)
{
    struct error err = refusal_of("cylces:u");
    assert_string_equal(err.hint, "did you mean \"cycles\"?");
}

TEST(tracepoint_name_cannot_be_a_path)
{
    struct error err = refusal_of("../..:etc");
    assert_string_equal(err.cause, "unknown event \"../..:etc\"");
}

TEST(malformed_events_are_usage_errors)
{
    static const char *const texts[] = {"",        ":",        "r",           "r10000000000000000",
                                        "cycles:", "cycles:x", "cycles:pppp", "cycles,cs"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        refusal_of(texts[i]);
}
