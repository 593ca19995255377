/* Given counter values, through to the figures that are shown. */
#include "fake_recording.h"

#include "counts/formulas.h"
#include "counts/metrics.h"
#include "counts/sheet_text.h"

#include <math.h>

struct given {
    const char *name; /* its event, and its role */
    uint64_t value;
};

struct fake_counts {
    struct fake_recording *recording;
    struct counts *counts;
};

static void fake_counts_free(struct fake_counts *fake)
{
    counts_free(fake->counts);
    fake_recording_free(fake->recording);
    g_free(fake);
}
DEFINE_OWNED(fake_counts);

#define HEAR(fake, KIND, member, value)                                                            \
    assert_true(                                                                                   \
        counts_add((fake)->counts, 0,                                                              \
                   &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_##KIND, member, value),     \
                   (fake)->recording->loader, &(fake)->recording->err))
#define COUNT(...) MESSAGE(Pcd__Count, pcd__count, __VA_ARGS__)
#define GIVEN(...) ((struct given[]){__VA_ARGS__, {0}})

/* One target, counted for two seconds. */
static struct fake_counts *counted(const char *formula, uint32_t width, const struct given *given)
{
    struct fake_counts *fake = g_new(struct fake_counts, 1);
    fake->recording = fake_recording_new();
    fake->counts = counts_new(fake->recording->profile, false);
    assert_true(
        send_segment(fake->recording, "cycles") &&
        SEND(fake->recording, TARGET, target,
             MESSAGE(Pcd__Target, pcd__target, .id = 1, .name = "web")) &&
        SEND(fake->recording, END, end, MESSAGE(Pcd__End, pcd__end, .time_ns = 2 * NS_PER_S)));
    Pcd__Counter counters[8];
    Pcd__Counter *counter_list[8];
    Pcd__Count counts[8];
    Pcd__Count *count_list[8];
    size_t n = 0;
    for (; given[n].name; n++) {
        pcd__counter__init(counter_list[n] = &counters[n]);
        counters[n].event = counters[n].role = (char *)given[n].name;
        counters[n].formula = (char *)formula;
        counters[n].width = width;
        pcd__count__init(count_list[n] = &counts[n]);
        counts[n].raw = counts[n].estimate = given[n].value;
    }
    HEAR(fake, COUNTERS, counters,
         MESSAGE(Pcd__Counters, pcd__counters, .counters = counter_list, .n_counters = n));
    HEAR(fake, READING, reading,
         MESSAGE(Pcd__Reading, pcd__reading, .target = 1, .counts = count_list, .n_counts = n));
    return fake;
}

/* Front end, back end, bad speculation, retiring and the other thread, in percent. */
static char *topdown_of(uint32_t width, const struct given *given)
{
    OWNED(fake_counts) fake = counted("topdown", width, given);
    OWNED(sheet) sheet = sheet_new(fake->counts, BREAKDOWN_NONE);
    g_autoptr(GArray) all = formulas_topdown(sheet);
    assert_int_equal(all->len, 1);
    struct topdown t = g_array_index(all, struct topdown, 0);
    if (isnan(t.retiring))
        return g_strdup(t.is_implausible ? "implausible" : "unknown");
    return g_strdup_printf("%g %g %g %g %g", 100 * t.frontend, 100 * t.backend,
                           100 * t.bad_speculation, 100 * t.retiring,
                           isnan(t.other_thread) ? -1 : 100 * t.other_thread);
}

TEST(intel_metrics_are_shares_of_their_own_sum)
{
    assert_new_text(topdown_of(0, GIVEN({"slots", 1010}, {"frontend", 100}, {"backend", 400},
                                        {"bad_speculation", 200}, {"retiring", 300})),
                    "10 40 20 30 -1");
}

TEST(older_intel_leaves_the_rest_to_the_back_end)
{
    assert_new_text(topdown_of(0, GIVEN({"slots", 4000}, {"frontend", 400}, {"issued", 1600},
                                        {"retiring", 1200}, {"recovery", 200})),
                    "10 45 15 30 -1");
}

TEST(amd_leaves_the_rest_to_the_other_thread)
{
    assert_new_text(topdown_of(6, GIVEN({"cycles", 1000}, {"frontend", 1200}, {"backend", 1800},
                                        {"issued", 2100}, {"retiring", 1500})),
                    "20 30 10 25 15");
}

TEST(arm_divides_the_unstalled_slots_by_what_retired)
{
    assert_new_text(topdown_of(8, GIVEN({"cycles", 1000}, {"frontend", 800}, {"backend", 4000},
                                        {"operations_issued", 4000}, {"operations_retired", 3000})),
                    "10 50 10 30 -1");
}

TEST(counters_that_contradict_or_never_ran_give_no_shares)
{
    assert_new_text(topdown_of(5, GIVEN({"cycles", 1000}, {"frontend", 3000}, {"backend", 3000},
                                        {"operations_issued", 10}, {"operations_retired", 10})),
                    "implausible");
    assert_new_text(
        topdown_of(0, GIVEN({"slots", 0}, {"frontend", 0}, {"issued", 0}, {"retiring", 0})),
        "unknown");
}

static char *text_of(const char *formula, uint32_t width, const struct given *given)
{
    OWNED(fake_counts) fake = counted(formula, width, given);
    OWNED(sheet) sheet = sheet_new(fake->counts, BREAKDOWN_NONE);
    GString *text = g_string_new(NULL);
    sheet_text(sheet, text);
    return g_string_free(text, false);
}

#define assert_shows(text, part)                                                                   \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" is not in:\n%s", part, text);                                         \
    } while (0)

TEST(floating_point_rate_weighs_each_instruction_by_its_lanes)
{
    g_autofree char *intel = text_of(
        "flops", 0, GIVEN({"scalar_flops", 600}, {"vectors_of_2", 100}, {"vectors_of_16", 100}));
    assert_shows(intel, "1.2 k operations a second; 25% of its instructions are on vectors");
    g_autofree char *arm = text_of("flops", 2, GIVEN({"flops", 100}, {"scalable_flops", 400}));
    assert_shows(arm, "Floating point: 450 operations a second\n");
}

TEST(ratios_pair_only_events_of_the_same_level)
{
    g_autofree char *text =
        text_of("", 0,
                GIVEN({"cycles:k", 1}, {"cpu-cycles:u", 400}, {"instructions:uD", 1000},
                      {"branches", 200}, {"branch-misses", 5}));
    assert_shows(text, "2.50 instructions per cycle");
    assert_shows(text, "2.5% of branches");
}

TEST(time_that_no_counter_saw_is_made_up_for_unless_it_is_all_the_time)
{
    OWNED(fake_counts) fake = counted("", 0, GIVEN({"a", 0}, {"b", 0}, {"c", 0}));
    HEAR(fake, READING, reading,
         MESSAGE(Pcd__Reading, pcd__reading, .target = 1,
                 COLUMN(counts, Pcd__Count *,
                        COUNT(.raw = 30, .estimate = 60, .enabled_ns = 400, .running_ns = 150,
                              .unseen_ns = 100),
                        COUNT(.enabled_ns = 400, .unseen_ns = 400),
                        COUNT(.raw = 5, .lost_counter = true))));
    OWNED(sheet) sheet = sheet_new(fake->counts, BREAKDOWN_NONE);
    assert_int_equal(sheet->total[0].value, 80);
    assert_true(figure_running(&sheet->total[0]) == 0.375);
    assert_int_equal(sheet->total[1].state, FIGURE_NOT_COUNTED);
    assert_int_equal(sheet->total[2].state, FIGURE_LOST_COUNTER);
}

TEST(rows_add_up_to_the_total_from_above_and_below)
{
    OWNED(fake_counts) fake = counted("", 0, GIVEN({"short", 100}, {"over", 100}));
    for (uint64_t serial = 1; serial <= 2; serial++)
        HEAR(fake, THREAD_READING, thread_reading,
             MESSAGE(Pcd__ThreadReading, pcd__thread_reading, .target = 1, .process_serial = serial,
                     .process_name = "a", .name = "a",
                     COLUMN(counts, Pcd__Count *, COUNT(.estimate = 30 * serial),
                            COUNT(.estimate = 50 * serial))));
    OWNED(sheet) sheet = sheet_new(fake->counts, BREAKDOWN_PROCESS);
    static const uint64_t expected[][2] = {{60, 66}, {30, 33}, {10, 1}};
    assert_int_equal(sheet->rows->len, COUNT_OF(expected));
    for (size_t i = 0; i < 2 * COUNT_OF(expected); i++)
        assert_int_equal(sheet_row(sheet, i / 2)->figures[i % 2].value, expected[i / 2][i % 2]);
    assert_text(sheet_row(sheet, 2)->who.name, "[other]");
}
