/* event_checks.c: the events that a recording opens, tried disabled and on pcd itself. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include "base/io.h"
#include "broker/call_trial.h"
#include "broker/doctor/checks.h"
#include "broker/events/event_spec.h"
#include "broker/rings.h"

#define TRACEFS "/sys/kernel/tracing"

/* Gives 0, or the errno. */
static int try_event(const struct exam *exam, struct perf_event_attr attr, int subject,
                     unsigned long flags)
{
    OWNED_FD fd = perf_open(&attr, subject, g_array_index(exam->plan->cpus, int, 0), flags);
    return fd < 0 ? errno : 0;
}

static struct verdict refused(const struct exam *exam, const char *loss, enum event_kind kind,
                              int os_errno)
{
    return exam_explain(exam, WARN, loss, exam_diagnose(exam, kind, os_errno), os_errno);
}

struct verdict check_perf_events(const struct exam *exam)
{
    if (exam->plan)
        return verdict(OK, NULL, "a thread can be sampled on %s, with its stack, on every CPU",
                       exam->plan->series[0]->event);
    if (exam->obstacle == OBSTACLE_OTHER)
        return verdict(FAIL, exam->failure.hint, "%s", exam->failure.cause);
    return exam_explain(exam, FAIL, "nothing can be profiled", exam->obstacle, 0);
}

struct verdict check_kernel_sampling(const struct exam *exam)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.exclude_kernel = 0;
    int failure = try_event(exam, attr, 0, 0);
    return failure ? refused(exam, "time in the kernel is left out", EVENT_IN_KERNEL, failure)
                   : verdict(OK, NULL, "time in the kernel is sampled too");
}

struct verdict check_cgroup_events(const struct exam *exam)
{
    static const char loss[] =
        "containers are sampled thread by thread, which misses short threads";
    enum hierarchy hierarchy = hierarchy_of_perf();
    g_autofree char *own = io_read_text_at(AT_FDCWD, "/proc/self/cgroup");
    g_autofree char *path = hierarchy_path_in(hierarchy, own);
    OWNED_FD folder = path ? hierarchy_open(hierarchy, path) : -1;
    if (folder < 0)
        return verdict(WARN, cure_cgroup_mount(exam), "%s: pcd sees no cgroup to try", loss);
    int failure = try_event(exam, perf_dummy_attr(), folder, PERF_FLAG_PID_CGROUP);
    if (failure == ENOENT || failure == EINVAL)
        return verdict(
            WARN, "boot a kernel that has CONFIG_CGROUP_PERF, without cgroup_disable=perf_event",
            "%s: the kernel has no perf_event controller", loss);
    return failure ? refused(exam, loss, EVENT_ON_CGROUP, failure)
                   : verdict(OK, NULL, "a container can be sampled as a whole");
}

static char *cure_locked_memory(const struct standing *standing)
{
    if (standing->place == PLACE_CONTAINER)
        return g_strdup("start pcd's container with `--ulimit memlock=-1`");
    if (standing->is_root)
        return standing_cure(standing, CAPABILITY(CAP_IPC_LOCK));
    return g_strdup("run pcd as root, or with `ulimit -l unlimited`, which "
                    "/etc/security/limits.conf must allow");
}

struct verdict check_locked_memory(const struct exam *exam)
{
    /* Rings that had to shrink leave the refusal of the larger size here. */
    struct error refusal = {0};
    OWNED(rings) rings = rings_new(exam->plan, &refusal);
    size_t ring_kib = rings ? rings_get(rings, 0, false)->data_bytes >> 10 : 0;
    if (rings && !*refusal.cause)
        return verdict(OK, NULL, "each CPU gets its full ring of %zu KiB", ring_kib);
    if (refusal.os_errno != EPERM)
        return verdict(rings ? WARN : FAIL, refusal.os_errno == ENOMEM ? NULL : refusal.hint, "%s",
                       refusal.cause);

    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t limit_kib = limit.rlim_cur >> 10;
    g_autofree char *hint = cure_locked_memory(&exam->standing);
    if (!rings)
        return verdict(FAIL, hint, "the smallest rings do not fit: pcd may lock %zu KiB",
                       limit_kib);
    return verdict(WARN, hint,
                   "rings shrink to %zu KiB, so a busy target may lose samples: pcd may lock "
                   "%zu KiB, and lacks CAP_IPC_LOCK",
                   ring_kib, limit_kib);
}

struct verdict check_sample_rate(const struct exam *exam)
{
    uint32_t hz = exam->plan->series[0]->frequency_hz;
    if (hz >= exam->plan->wanted_hz)
        return verdict(OK, NULL, "the kernel allows the default of %u Hz", hz);
    g_autofree char *hint =
        g_strdup_printf("run `sysctl kernel.perf_event_max_sample_rate=%u` as the host's root",
                        exam->plan->wanted_hz);
    return verdict(WARN, hint, "the kernel allows only %u Hz", hz);
}

struct verdict check_pmu(const struct exam *exam)
{
    if (g_str_has_prefix(exam->plan->series[0]->event, "cycles"))
        return verdict(OK, NULL, "hardware counters can be counted and sampled on");
    struct perf_event_attr attr = perf_dummy_attr();
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES;
    if (!try_event(exam, attr, 0, 0))
        return verdict(WARN, NULL,
                       "hardware counters can be counted, but profiles use a timer: not every CPU "
                       "can sample on cycles");
    return verdict(WARN,
                   "in a virtual machine, turn on its virtual PMU, or choose an instance type "
                   "that has one",
                   "no hardware counters: profiles use a timer, and cycles, instructions and "
                   "cache misses cannot be counted");
}

static struct verdict explain_no_tracefs(const struct standing *standing)
{
    struct statfs fs;
    bool is_mounted = statfs(TRACEFS, &fs) == 0 && fs.f_type == TRACEFS_MAGIC;
    if (is_mounted && (access(TRACEFS "/events", X_OK) == 0 || errno != EACCES))
        return verdict(WARN, "use a kernel built with CONFIG_EVENT_TRACING, and not locked down",
                       "tracepoints cannot be used: tracefs lists none for the scheduler");
    if (is_mounted || !standing->is_root) {
        g_autofree char *hint =
            standing_cure(standing, CAPABILITY(is_mounted ? CAP_DAC_READ_SEARCH : CAP_SYS_ADMIN));
        return verdict(WARN, hint, "tracepoints cannot be used: pcd may not read tracefs");
    }
    return verdict(WARN,
                   standing->place == PLACE_CONTAINER
                       ? "start pcd's container with `-v " TRACEFS ":" TRACEFS ":ro`, once the "
                         "host has it mounted"
                       : "run `mount -t tracefs tracefs " TRACEFS "` as root",
                   "tracepoints cannot be used: tracefs is not mounted, and pcd cannot mount it");
}

/* In a trial, since the lookup may mount tracefs, which a filter may forbid. */
static int open_a_tracepoint(void)
{
    struct event_spec spec;
    if (!event_spec_parse("sched:sched_process_exec", true, &spec, &(struct error){0}) ||
        spec.is_absent)
        return ENOENT;
    struct perf_event_attr attr = event_spec_attr(&spec);
    return perf_open(&attr, 0, -1, 0) < 0 ? errno : 0;
}

struct verdict check_tracefs(const struct exam *exam)
{
    int failure = call_trial(open_a_tracepoint);
    if (failure == ENOENT || failure == CALL_KILLED)
        return explain_no_tracefs(&exam->standing);
    return failure ? refused(exam, "tracepoints cannot be used", EVENT_IN_KERNEL, failure)
                   : verdict(OK, NULL, "tracepoints can be used");
}
