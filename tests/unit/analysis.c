#include "fake_recording.h"

#include "analysis/analysis.h"
#include "analysis/naming_advice.h"
#include "export/format.h"

#include <math.h>

#define COMPLETE PCD__WALK__WALK_COMPLETE

/* cmocka's own takes floats, and lets a NAN pass. */
#define assert_near(actual, expected) assert_true(fabs((actual) - (expected)) < 1e-9)

static void sample(struct fake_recording *recording, unsigned count, uint32_t stack,
                   uint64_t period, Pcd__Walk walk)
{
    Pcd__Batch *batch = BATCH(SAMPLE(stack, 1, walk), COLUMN(period, uint64_t, period));
    while (count--)
        assert_true(SEND(recording, BATCH, batch, batch));
}

static struct analysis *finish(struct fake_recording *recording, uint64_t charged_ms)
{
    assert_true(SEND(recording, USAGE, usage,
                     MESSAGE(Pcd__Usage, pcd__usage, .target = 1, .end_ns = NS_PER_S,
                             .charged_ns = charged_ms * NS_PER_MS)));
    assert_true(SEND(recording, END, end, MESSAGE(Pcd__End, pcd__end, .time_ns = NS_PER_S)));
    loader_end_recording(recording->loader);
    return analysis_new(recording->profile);
}

static const struct function *function_named(const struct analysis *analysis, const char *name)
{
    for (size_t i = 0; i < function_table_size(analysis->functions); i++)
        if (strcmp(function_table_get(analysis->functions, i)->name, name) == 0)
            return function_table_get(analysis->functions, i);
    fail_msg("there is no function %s", name);
    return NULL;
}

static char *warning_codes(const struct profile *profile)
{
    GString *codes = g_string_new(NULL);
    for (guint i = 0; i < profile->warnings->len; i++)
        g_string_append_printf(codes, "%s%s", i ? " " : "", profile_warning(profile, i)->code);
    return g_string_free(codes, false);
}

TEST(cycles_samples_weigh_by_their_periods_and_add_up_to_their_number)
{
    OWNED(fake_recording) recording = fake_recording_of("cycles");
    sample(recording, 100, STACK_MAIN, 1000000, COMPLETE);
    sample(recording, 100, STACK_MAIN_WALK, 3000000, COMPLETE);
    OWNED(analysis) analysis = finish(recording, 200);
    assert_near(analysis->weights.events_per_sample, 2000000);
    assert_near(analysis->total, 200);
    assert_near(function_named(analysis, "main")->self, 50);
    assert_near(function_named(analysis, "walk")->self, 150);
    assert_near(analysis->quality.cpu_coverage, 1);
    assert_new_text(warning_codes(recording->profile), "");
}

TEST(coverage_of_cycles_comes_from_the_frequency_not_the_periods)
{
    OWNED(fake_recording) recording = fake_recording_of("cycles");
    sample(recording, 100, STACK_MAIN, 3000000, COMPLETE);
    OWNED(analysis) analysis = finish(recording, 400);
    assert_near(analysis->quality.cpu_coverage, 0.25);
    assert_new_text(warning_codes(recording->profile), "low_cpu_coverage");
}

TEST(event_that_does_not_follow_the_cpu_claims_no_coverage)
{
    OWNED(fake_recording) recording = fake_recording_of("cache-misses");
    sample(recording, 100, STACK_MAIN, 5000, COMPLETE);
    OWNED(analysis) analysis = finish(recording, 400);
    assert_true(isnan(analysis->quality.cpu_coverage));
    assert_new_text(warning_codes(recording->profile), "");
}

TEST(cycles_profile_with_no_samples_is_idle)
{
    OWNED(fake_recording) recording = fake_recording_of("cycles");
    OWNED(analysis) analysis = finish(recording, 0);
    assert_near(analysis->total, 0);
    assert_new_text(warning_codes(recording->profile), "idle");
}

TEST(recursive_function_counts_each_sample_once)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    sample(recording, 1, STACK_MAIN_WALK, NS_PER_MS, COMPLETE);
    sample(recording, 2, STACK_MAIN_WALK_WALK, NS_PER_MS, COMPLETE);
    sample(recording, 4, STACK_MAIN_WALK_WALK_NAMELESS, NS_PER_MS, COMPLETE);
    sample(recording, 8, STACK_MAIN_NAMELESS, NS_PER_MS, COMPLETE);
    OWNED(analysis) analysis = finish(recording, 15);
    assert_near(function_named(analysis, "walk")->self, 3);
    assert_near(function_named(analysis, "walk")->total, 7);
    assert_near(function_named(analysis, "server+0x30")->total, 12);
    assert_near(function_named(analysis, "main")->total, 15);
}

TEST(cut_stacks_are_kept_apart_from_complete_ones)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    sample(recording, 3, STACK_MAIN_WALK, NS_PER_MS, COMPLETE);
    sample(recording, 1, STACK_MAIN_WALK, NS_PER_MS, PCD__WALK__WALK_CUT_COPY_ENDED);
    OWNED(analysis) analysis = finish(recording, 4);
    g_autoptr(GString) folded = g_string_new(NULL);
    folded_pour(analysis, &(struct sink){.text = folded, .fd = -1});
    assert_string_equal(folded->str, "server;main;walk 3\nserver;[truncated];main;walk 1\n");
}

TEST(shortfalls_are_measured_and_each_gets_a_warning)
{
    OWNED(fake_recording) recording = fake_recording_of("cpu-clock");
    sample(recording, 75, STACK_MAIN_WALK, NS_PER_MS, COMPLETE);
    sample(recording, 25, STACK_MAIN_NAMELESS, NS_PER_MS, PCD__WALK__WALK_CUT_NO_RULE);
    sample(recording, 10, 0, NS_PER_MS, PCD__WALK__WALK_NO_USER_STACK);
    OWNED(analysis) analysis = finish(recording, 110);
    assert_near(analysis->quality.complete_stacks, 0.75);
    assert_near(analysis->quality.named_frames, 175.0 / 200);
    assert_int_equal(analysis->quality.no_user_stack, 10);
    assert_new_text(warning_codes(recording->profile), "no_unwind_data missing_symbols");
}

TEST(cycles_recorded_at_two_frequencies_merge_to_their_true_cpu_time)
{
    OWNED(fake_recording) recording = fake_recording_of("cycles");
    sample(recording, 1000, STACK_MAIN, 3000000, COMPLETE);
    recording->frequency_hz = 100;
    assert_true(send_segment(recording, "cycles"));
    send_tables(recording);
    sample(recording, 100, STACK_MAIN, 30000000, COMPLETE);
    OWNED(analysis) analysis = finish(recording, 2000);
    assert_int_equal(llround(analysis->quality.sampled_ns / 1e6), 2000);
}

static char *advice_for(const struct profile *profile, const char *distribution, const char *path)
{
    return naming_advice(profile, &(struct profile_module){.path = path,
                                                           .build_id = "abcd",
                                                           .distribution = distribution,
                                                           .language = ""});
}

TEST(advice_names_a_server_only_for_what_a_known_distribution_packages)
{
    static const struct {
        const char *distribution;
        const char *path;
        const char *ending;
    } cases[] = {
        {"ubuntu 24.04", "/usr/sbin/nginx",
         ": DEBUGINFOD_URLS=https://debuginfod.ubuntu.com pcctl report ./-a 'b c' --debuginfod"},
        {"arch", "/usr/lib/libc.so.6", "archlinux.org pcctl report ./-a 'b c' --debuginfod"},
        {"debian 12", "/usr/local/bin/redis-server", " --symbol-dir DIR"},
        {"debian 12", "/usr/lib/python3/site-packages/a.so", " --symbol-dir DIR"},
        {"debianish 1", "/usr/sbin/nginx", " --symbol-dir DIR"},
        {"alpine 3.20", "/lib/ld-musl-x86_64.so.1", " --symbol-dir DIR"},
        {"", "/usr/sbin/nginx", " --symbol-dir DIR"},
    };
    OWNED(profile) profile = profile_new();
    g_ptr_array_add(profile->saved_as, "-a");
    g_ptr_array_add(profile->saved_as, "b c");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        g_autofree char *advice = advice_for(profile, cases[i].distribution, cases[i].path);
        assert_true(g_str_has_suffix(advice, cases[i].ending));
    }
}

TEST(advice_does_not_repeat_a_server_that_was_asked)
{
    OWNED(profile) profile = profile_new();
    profile->asked_servers = "http://127.0.0.1:8002 https://debuginfod.debian.net/";
    g_autofree char *advice = advice_for(profile, "debian 12", "/usr/sbin/nginx");
    assert_true(g_str_has_suffix(advice, "pcctl report FILE.pcprof --symbol-dir DIR"));
}
