/* Cases that no test container can be made to show on every machine. */
#include "unit.h"

#include "base/clock.h"
#include "snapshot/verdict.h"

#include <math.h>

static const struct profile_target no_quota;

static char *verdict_of(struct findings findings, Pcd__Vitals vitals)
{
    vitals.duration_ns = vitals.watched_ns = NS_PER_S;
    findings.vitals = &vitals;
    findings.target = findings.target ? findings.target : &no_quota;
    struct verdict verdict = verdict_reach(&findings, "pcctl", " -c web", false);
    g_free(verdict.next);
    g_autofree char *message = verdict.message;
    return g_strdup_printf("%s: %.32s", verdict.code, message);
}

TEST(threads_that_crowd_all_the_cpus_are_not_blamed_on_a_neighbour)
{
    struct findings crowded = {.used = 1.9, .runqueue = 6};
    assert_new_text(verdict_of(crowded, (Pcd__Vitals){.cpus = 2}),
                    "cpu: Limited by the CPU: it uses 1.90");
    assert_new_text(verdict_of(crowded, (Pcd__Vitals){.cpus = 8}),
                    "runqueue: Waiting for a CPU: it got 1.90 C");
}

TEST(paging_in_is_faults_before_it_is_disk)
{
    Pcd__Vitals reading = {.disk_threads = 0.9, .read_bytes = 1e8};
    assert_new_text(verdict_of((struct findings){.used = 0.05, .major_faults = 900}, reading),
                    "faults: Limited by page faults: 900 a se");
    assert_new_text(verdict_of((struct findings){.used = 0.05}, reading),
                    "disk: Limited by the disk: on average ");
}

TEST(uninterruptible_sleep_with_no_io_is_neither_disk_nor_idle)
{
    assert_new_text(verdict_of((struct findings){0}, (Pcd__Vitals){.disk_threads = 1}),
                    "unclear: Nothing stands out: it used 0.00");
}

TEST(unknown_figures_give_no_verdict)
{
    struct findings unknown = {
        .used = NAN, .runqueue = NAN, .minor_faults = NAN, .fault_share = NAN};
    g_autofree char *verdict = verdict_of(unknown, (Pcd__Vitals){.lock_threads = NAN});
    assert_true(g_str_has_prefix(verdict, "unclear"));
}

TEST(one_throttled_burst_is_not_a_limit)
{
    struct profile_target bursty = {.quota_cpus = 0.2, .periods = 4, .throttled_periods = 1};
    assert_new_text(
        verdict_of((struct findings){.target = &bursty, .used = 0.01}, (Pcd__Vitals){0}),
        "idle: Idle: it used almost no CPU time");
}

TEST(threads_behind_a_lock_are_idle_until_something_runs)
{
    Pcd__Vitals queueing = {.lock_threads = 3};
    assert_new_text(verdict_of((struct findings){0}, queueing),
                    "idle: Idle: it used almost no CPU time");
    assert_new_text(verdict_of((struct findings){.switches = 900}, queueing),
                    "lock: Limited by a lock: on average 3.");
}
