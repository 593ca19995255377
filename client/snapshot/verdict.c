#include "snapshot/verdict.h"

#include <math.h>
#include <string.h>

#include "terminal/wording.h"

#define IDLE_CPUS 0.02
#define BUSY_CPUS 0.7
#define SATURATED_SHARE 0.85 /* of the CPUs that it may use */
#define NOTABLE_THREADS 0.25
#define THROTTLES_PER_SECOND 1.5
#define FAULT_SHARE 0.3
#define FAULTS_PER_CPU_SECOND 100000
#define MAJOR_FAULTS_PER_SECOND 50
#define KILLED (128 + 9)
#define SWITCHES " -e context-switches"

/* Each gives its message if it applies, for g_free. No comparison holds of NAN. */
typedef char *rule_fn(const struct findings *f);

static char *by_memory_limit(const struct findings *f)
{
    const struct profile_target *target = f->target;
    /* An engine can miss the kernel's reason. */
    bool seems_so = target->has_ended && findings_are_near_memory_limit(f) &&
                    (!target->has_exit_code || target->exit_code == KILLED);
    if (target->kind != PCD__TARGET__KIND__CONTAINER || !(target->oom_killed || seems_so))
        return NULL;
    return g_strdup_printf("%s Raise the limit, or record its next run to see what grows.",
                           target->oom_killed ? "Killed for lack of memory."
                                              : "It ended at its memory limit.");
}

static char *by_quota(const struct findings *f)
{
    const struct profile_target *target = f->target;
    /* Periods pass only while it runs, so one burst is a large share of an idle target's. */
    if (!profile_target_is_throttled(target) ||
        findings_rate(f, (double)target->throttled_periods) < THROTTLES_PER_SECOND)
        return NULL;
    return g_strdup_printf(
        "Limited by its CPU quota of %.2f CPUs: it was stopped in %s of the periods. Raise the "
        "quota, or find what uses it up.",
        target->quota_cpus,
        word_percent((double)target->throttled_periods / (double)target->periods).text);
}

static char *by_faults(const struct findings *f)
{
    if (findings_rate(f, f->major_faults) >= MAJOR_FAULTS_PER_SECOND &&
        f->vitals->disk_threads >= 0.1)
        return g_strdup_printf("Limited by page faults: %s a second must read the disk. Its memory "
                               "may be too small for what it uses.",
                               word_amount(findings_rate(f, f->major_faults)).text);
    /* Without the kernel's names, the rate and the kernel's share must tell. */
    bool is_heavy = f->fault_share >= FAULT_SHARE ||
                    (findings_rate(f, f->minor_faults) >= FAULTS_PER_CPU_SECOND * f->used &&
                     f->kernel >= f->used / 2);
    if (!is_heavy || f->used < 0.1)
        return NULL;
    return g_strdup_printf("Limited by page faults: %s a second. It keeps touching memory that it "
                           "has just been given.",
                           word_amount(findings_rate(f, f->minor_faults)).text);
}

static bool outweighs_work(const struct findings *f, double waiting_threads)
{
    return waiting_threads >= NOTABLE_THREADS && waiting_threads >= f->used / 2;
}

static char *by_disk(const struct findings *f)
{
    const Pcd__Vitals *vitals = f->vitals;
    bool did_no_io = vitals->read_bytes + vitals->write_bytes == 0 && !(f->pressure[2] > 0);
    if (!outweighs_work(f, vitals->disk_threads) || did_no_io)
        return NULL;
    return g_strdup_printf("Limited by the disk: on average %.1f threads were waiting for it.",
                           vitals->disk_threads);
}

static char *by_lock(const struct findings *f)
{
    bool nothing_ran =
        isnan(f->switches) ? !(f->used > 0) : f->switches == 0 && f->used < IDLE_CPUS;
    if (!outweighs_work(f, f->vitals->lock_threads) || nothing_ran)
        return NULL;
    return g_strdup_printf(
        "Limited by a lock: on average %.1f threads were waiting for one.%s",
        f->vitals->lock_threads,
        f->used < IDLE_CPUS
            ? " Its holder sleeps, so they may also be a pool that takes turns to wait for work."
            : "");
}

static bool is_saturated(const struct findings *f)
{
    return f->vitals->cpus && f->used >= SATURATED_SHARE * f->vitals->cpus;
}

static char *by_neighbours(const struct findings *f)
{
    if (!outweighs_work(f, f->runqueue) || is_saturated(f))
        return NULL;
    return g_strdup_printf(
        "Waiting for a CPU: it got %.2f CPUs, while on average %.1f threads were "
        "ready to run. Something else is using the CPUs.",
        f->used, f->runqueue);
}

static char *by_cpu(const struct findings *f)
{
    if (is_saturated(f))
        return g_strdup_printf("Limited by the CPU: it uses %.2f of the %u that it may run on.",
                               f->used, f->vitals->cpus);
    if (!(f->used + f->runqueue >= BUSY_CPUS))
        return NULL;
    if (f->busiest_thread >= SATURATED_SHARE)
        return g_strdup(
            "Limited by the CPU: one thread does the work, so more CPUs would not help.");
    return g_strdup_printf("Busy on the CPU: it uses %.2f CPUs, and little else holds it up.",
                           f->used);
}

static char *by_nothing_to_do(const struct findings *f)
{
    if (!(f->used < IDLE_CPUS) || f->vitals->disk_threads >= NOTABLE_THREADS)
        return NULL;
    double n_waiters = f->vitals->lock_threads + f->vitals->lone_lock_threads;
    if (n_waiters >= 1)
        return g_strdup_printf("Idle: it used almost no CPU time. A hang looks the same, and %.0f "
                               "of its threads seem to be waiting for locks.",
                               n_waiters);
    return g_strdup("Idle: it used almost no CPU time. A hang looks the same, and so does waiting "
                    "for another service.");
}

static char *by_default(const struct findings *f)
{
    return g_strdup_printf(
        "Nothing stands out: it used %.2f CPUs, and otherwise %s.", f->used,
        f->vitals->disk_threads >= NOTABLE_THREADS
            ? "waited in the kernel, as on a network filesystem"
            : "slept, as it would while waiting for requests or for another service");
}

/* The first that applies. Without BPF, a sample at a context switch has the stack at which a thread
 * waits. */
static const struct rule {
    const char *code;
    rule_fn *explain;
    struct step {
        const char *command;
        const char *flags;
        bool is_of_all; /* the command is about every container, not the target */
    } with_bpf, without;
} rules[] = {
    {"faults",
     by_memory_limit,
     {"profile", " --mode memory --wait", false},
     {"profile", " -e page-faults --wait", false}},
    {"throttled", by_quota, {"profile", " --mode wall", false}, {"profile", "", false}},
    {"faults",
     by_faults,
     {"profile", " -e page-faults", false},
     {"profile", " -e page-faults", false}},
    {"disk", by_disk, {"profile", " --mode offcpu", false}, {"profile", SWITCHES, false}},
    {"lock", by_lock, {"profile", " --mode locks", false}, {"profile", SWITCHES, false}},
    {"runqueue",
     by_neighbours,
     {"profile", " --mode wall", false},
     {"stat", " --all --per-container -d 3s", true}},
    {"cpu", by_cpu, {"profile", "", false}, {"profile", "", false}},
    {"idle", by_nothing_to_do, {"stacks", "", false}, {"profile", SWITCHES " -d 30s", false}},
    {"unclear", by_default, {"profile", " --mode wall", false}, {"profile", SWITCHES, false}},
};

struct verdict verdict_reach(const struct findings *findings, const char *program,
                             const char *target, bool may_trace)
{
    const struct rule *rule = rules;
    char *message;
    while (!(message = rule->explain(findings)))
        rule++;
    const struct step *step = may_trace ? &rule->with_bpf : &rule->without;
    /* Who may not count switches may not sample them. */
    bool is_denied = strstr(step->flags, SWITCHES) && isnan(findings->switches);
    return (struct verdict){rule->code, message,
                            g_strconcat(program, " ", step->command, step->is_of_all ? "" : target,
                                        is_denied ? "" : step->flags, NULL)};
}
