#include "broker/bpf/timers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

/* docs/performance.md has the measurements. */
#define INTERRUPT_US 5.0
#define SWITCH_US 2.0

enum {
    /* Up to here, all the timers together take under a tenth of one CPU at the usual rate. */
    SMALL_HOST_CPUS = 16,
    WATCH_MS = 20,
    MAX_THREADS_WATCHED = 512,
};

struct timers {
    const struct plan *plan;
    const struct rings *rings;
    GArray *fds;     /* of events and their links */
    bool *has_timer; /* for each of the plan's CPUs */
    guint n_covered;
};

bool timers_are_cheaper(unsigned n_cpus, uint32_t hz, double switches_per_s)
{
    return n_cpus <= SMALL_HOST_CPUS || switches_per_s * SWITCH_US >= INTERRUPT_US * n_cpus * hz;
}

static GArray *list_threads(const GPtrArray *targets)
{
    GArray *all = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < targets->len && all->len <= MAX_THREADS_WATCHED; i++) {
        g_autoptr(GArray) pids = target_processes(targets->pdata[i]);
        for (guint j = 0; j < pids->len && all->len <= MAX_THREADS_WATCHED; j++) {
            g_autoptr(GArray) tids = procfs_threads(g_array_index(pids, pid_t, j));
            g_array_append_vals(all, tids->data, tids->len);
        }
    }
    return all;
}

static uint64_t switches_of(pid_t tid)
{
    OWNED_FD proc_fd = procfs_open(tid);
    g_autofree char *status = io_read_text_at(proc_fd, "status");
    uint64_t waits = 0;
    uint64_t preemptions = 0;
    procfs_field(status, "voluntary_ctxt_switches:", &waits);
    procfs_field(status, "nonvoluntary_ctxt_switches:", &preemptions);
    return waits + preemptions;
}

static double measure_switches_per_s(const GArray *tids)
{
    g_autofree uint64_t *before = g_new(uint64_t, tids->len);
    uint64_t start_ns = clock_now_ns();
    for (guint i = 0; i < tids->len; i++)
        before[i] = switches_of(g_array_index(tids, pid_t, i));
    g_usleep(WATCH_MS * G_TIME_SPAN_MILLISECOND);
    double span_s = clock_seconds(clock_now_ns() - start_ns);
    uint64_t n_switches = 0;
    for (guint i = 0; i < tids->len; i++)
        n_switches += clock_since(before[i], switches_of(g_array_index(tids, pid_t, i)));
    return (double)n_switches / span_s;
}

bool timers_suit(const struct plan *plan, const GPtrArray *targets)
{
    /* Any other event would be raised by the neighbours, and at their cost. */
    for (size_t i = 0; i < plan->n_series; i++)
        if (!plan->series[i]->follows_cpu)
            return false;
    uint32_t hz = plan_samples_per_s(plan);
    if (!targets || timers_are_cheaper(plan->cpus->len, hz, 0))
        return true;
    g_autoptr(GArray) tids = list_threads(targets);
    return tids->len > MAX_THREADS_WATCHED ||
           timers_are_cheaper(plan->cpus->len, hz, measure_switches_per_s(tids));
}

struct timers *timers_new(const struct plan *plan, const struct rings *rings)
{
    struct timers *timers = g_new0(struct timers, 1);
    timers->plan = plan;
    timers->rings = rings;
    timers->fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(timers->fds, (GDestroyNotify)fd_close);
    timers->has_timer = g_new0(bool, plan->cpus->len);
    return timers;
}

void timers_free(struct timers *timers)
{
    if (!timers)
        return;
    g_array_unref(timers->fds);
    g_free(timers->has_timer);
    g_free(timers);
}

/* The program is in place before the event starts, so that no neighbour is ever sampled. */
static bool start_timer(struct timers *timers, const struct ring *ring, uint32_t series)
{
    OWNED_FD event = perf_open(&timers->plan->sample[series], -1, ring->cpu, 0);
    OWNED_FD link = event < 0 ? -1 : live_sampler_serve_timer(timers->plan->live, event, series);
    if (link < 0 || ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
        ioctl(event, PERF_EVENT_IOC_ENABLE, 0) < 0)
        return false;
    /* The link is closed last, and holds the event open until then. */
    const int fds[] = {MOVE_FD(event), MOVE_FD(link)};
    g_array_append_vals(timers->fds, fds, COUNT_OF(fds));
    return true;
}

bool timers_cover(struct timers *timers, const struct cgroup *cgroup, struct error *err)
{
    const struct plan *plan = timers->plan;
    if (timers->n_covered == plan->cpus->len)
        return true;
    g_autofree char *text =
        io_read_text_at(cgroup_folder(cgroup, HIERARCHY_V2), "cpuset.cpus.effective");
    g_autoptr(GArray) allowed = text ? perf_parse_cpus(text) : g_array_ref(plan->cpus);
    for (guint i = 0; i < plan->cpus->len; i++) {
        const struct ring *ring = rings_get(timers->rings, i, true);
        if (timers->has_timer[i] || !perf_cpus_hold(allowed, ring->cpu))
            continue;
        guint n_before = timers->fds->len;
        for (uint32_t series = 0; series < plan->n_series; series++) {
            if (!start_timer(timers, ring, series) && errno != ENODEV) { /* offline by now */
                perf_failed(errno, "on a timer", err);
                g_array_set_size(timers->fds, n_before);
                return false;
            }
        }
        timers->has_timer[i] = true;
        timers->n_covered++;
    }
    return true;
}
