#include "broker/event_set.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>

#include "broker/procfs.h"

/* A target that never stops making threads would otherwise be rescanned for ever. */
enum {
    MAX_SCANS = 4
};

enum {
    SIDE_BAND = PLAN_MAX_SERIES /* in place of a series */
};

/* One subject on one CPU. */
struct event_pair {
    int sample[PLAN_MAX_SERIES]; /* all -1 on a subject that is only watched for its side-band */
    int side_band;
};

struct event_set {
    const struct target *target;
    const struct plan *plan;
    const struct rings *rings;
    uint32_t id;
    struct timers *timers; /* NULL unless they sample it */
    uint64_t cgroup_id;    /* by which they know it */
    GArray *pairs;
    guint n_enabled;
    guint n_spent;
    GArray *new_ids;
    GArray *new_series;
    GHashTable *threads; /* those attached; NULL for cgroup events */
    const char *fallback_reason;
    bool lacks_inherit_thread;
};

static void close_pair(void *element)
{
    struct event_pair *pair = element;
    for (size_t i = 0; i < PLAN_MAX_SERIES; i++)
        fd_close(&pair->sample[i]);
    fd_close(&pair->side_band);
}

static bool waits_for_exec(const struct event_set *set)
{
    return set->target->command && !target_is_cgroup(set->target) && !set->n_enabled;
}

static void add_id(struct event_set *set, uint64_t id, uint32_t series)
{
    g_array_append_val(set->new_ids, id);
    g_array_append_val(set->new_series, series);
}

static int open_event(struct event_set *set, uint32_t series, int subject, bool inherit,
                      guint cpu_index)
{
    const struct target *target = set->target;
    bool is_side_band = series == SIDE_BAND;
    const struct ring *ring = rings_get(set->rings, cpu_index, is_side_band);
    struct perf_event_attr attr = is_side_band ? set->plan->side_band : set->plan->sample[series];
    attr.inherit = inherit;
    attr.enable_on_exec = waits_for_exec(set);
    attr.inherit_thread = inherit && !target_is_cgroup(target) && !target->with_children &&
                          !set->lacks_inherit_thread;
    unsigned long flags = set->threads ? 0 : PERF_FLAG_PID_CGROUP;
    OWNED_FD fd = perf_open(&attr, subject, ring->cpu, flags);
    if (fd < 0 && errno == EINVAL && attr.inherit_thread) {
        /* Before Linux 5.13 children inherit too, and the worker drops their samples. */
        set->lacks_inherit_thread = true;
        attr.inherit_thread = 0;
        fd = perf_open(&attr, subject, ring->cpu, flags);
    }
    uint64_t id;
    if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ||
        ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0 ||
        (set->plan->live && !is_side_band && !live_sampler_serve_event(set->plan->live, fd)))
        return -1;
    add_id(set, id, is_side_band ? 0 : series);
    return MOVE_FD(fd);
}

enum role {
    SAMPLED_ALONE,
    SAMPLED_WITH_HEIRS,
    WATCHED_ALONE,
    WATCHED_WITH_HEIRS,
};

static bool open_subject(struct event_set *set, int subject, enum role role, struct error *err)
{
    bool inherit = role == SAMPLED_WITH_HEIRS || role == WATCHED_WITH_HEIRS;
    bool is_sampled = role == SAMPLED_ALONE || role == SAMPLED_WITH_HEIRS;
    for (guint i = 0; i < set->plan->cpus->len; i++) {
        struct event_pair pair;
        memset(&pair, -1, sizeof pair);
        int last = pair.side_band = open_event(set, SIDE_BAND, subject, inherit, i);
        for (uint32_t j = 0; last >= 0 && is_sampled && j < set->plan->n_series; j++)
            last = pair.sample[j] = open_event(set, j, subject, inherit, i);
        if (last < 0) {
            int failure = errno; /* ESRCH: it has just exited */
            close_pair(&pair);
            if (failure == ENODEV && !set->threads) /* the CPU has gone offline */
                continue;
            return failure == ESRCH || perf_failed(failure, set->target->name, err);
        }
        g_array_append_val(set->pairs, pair);
    }
    return true;
}

static void keep_first(struct event_set *set, guint n_pairs, guint n_new_ids)
{
    g_array_set_size(set->pairs, n_pairs);
    g_array_set_size(set->new_ids, n_new_ids);
    g_array_set_size(set->new_series, n_new_ids);
}

static bool open_task(struct event_set *set, pid_t tid, enum role role, struct error *err)
{
    guint n_pairs = set->pairs->len;
    guint n_new_ids = set->new_ids->len;
    OWNED_FD proc_fd = target_open_task(set->target, tid);
    if (proc_fd < 0)
        return errno == ESRCH || perf_failed(errno, set->target->name, err);
    if (!open_subject(set, tid, role, err))
        return false;
    if (procfs_has_gone(proc_fd))
        keep_first(set, n_pairs, n_new_ids);
    return true;
}

/* A thread target's siblings are watched, since what they map is mapped for it too. */
static bool open_thread(struct event_set *set, pid_t tid, struct error *err)
{
    bool is_watched = set->target->kind == PCD__TARGET__KIND__THREAD;
    return !g_hash_table_add(set->threads, GINT_TO_POINTER(tid)) ||
           open_task(set, tid, is_watched ? WATCHED_WITH_HEIRS : SAMPLED_WITH_HEIRS, err);
}

static bool open_processes(struct event_set *set, const GArray *pids, struct error *err)
{
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GArray) tids = procfs_threads(g_array_index(pids, pid_t, i));
        for (guint j = 0; j < tids->len; j++)
            if (!open_thread(set, g_array_index(tids, pid_t, j), err))
                return false;
    }
    return true;
}

/* A thread that starts during a scan inherits events only if its parent had them by then, so scan
 * until nothing is new. One that ends up with two sets has the second ignored by the worker. */
static bool open_threads(struct event_set *set, struct error *err)
{
    set->threads = g_hash_table_new(NULL, NULL);
    if (waits_for_exec(set))
        return open_thread(set, set->target->task, err);
    if (set->target->kind == PCD__TARGET__KIND__THREAD &&
        !open_task(set, set->target->task, SAMPLED_ALONE, err))
        return false;
    for (int scan = 0; scan < MAX_SCANS; scan++) {
        guint before = g_hash_table_size(set->threads);
        g_autoptr(GArray) pids = target_processes(set->target);
        if (!open_processes(set, pids, err))
            return false;
        if (g_hash_table_size(set->threads) == before)
            break;
    }
    return true;
}

static bool open_cgroup(struct event_set *set, struct timers *timers, int folder, struct error *err)
{
    uint64_t cgroup_id = timers ? cgroup_v2_id(set->target->cgroup) : 0;
    if (!open_subject(set, folder, cgroup_id ? WATCHED_ALONE : SAMPLED_ALONE, err))
        return false;
    if (!cgroup_id)
        return true;
    set->timers = timers;
    set->cgroup_id = cgroup_id;
    for (uint32_t series = 0; series < set->plan->n_series; series++)
        add_id(set, live_timer_id(set->id, series), series);
    /* With no target, it takes its place in the map while a failure can still be told. */
    if (!live_sampler_add_cgroup(set->plan->live, cgroup_id, 0))
        return error_set(err, ERROR_LIMIT, errno, "record fewer containers at once",
                         "cannot add %s to the BPF sampler", set->target->name);
    return timers_cover(timers, set->target->cgroup, err);
}

static bool open_all(struct event_set *set, struct timers *timers, struct error *err)
{
    if (!target_is_cgroup(set->target))
        return open_threads(set, err);
    int folder = cgroup_perf_folder(set->target->cgroup);
    if (folder >= 0 && open_cgroup(set, timers, folder, err))
        return true;
    if (folder >= 0 && (err->kind == ERROR_LIMIT || set->timers))
        return false;
    set->fallback_reason = folder < 0                  ? "pcd sees no perf_event cgroup for it"
                           : err->kind == ERROR_DENIED ? "pcd may not open cgroup events"
                                                       : "the kernel refused a cgroup event";
    keep_first(set, 0, 0);
    return open_threads(set, err);
}

struct event_set *event_set_new(const struct target *target, uint32_t id, const struct rig *rig,
                                struct error *err)
{
    OWNED(event_set) set = g_new0(struct event_set, 1);
    set->target = target;
    set->id = id;
    set->plan = rig->plan;
    set->rings = rig->rings;
    set->pairs = g_array_new(false, false, sizeof(struct event_pair));
    g_array_set_clear_func(set->pairs, close_pair);
    set->new_ids = g_array_new(false, false, sizeof(uint64_t));
    set->new_series = g_array_new(false, false, sizeof(uint32_t));
    if (!open_all(set, rig->timers, err))
        return NULL;
    if (rig->tracer && !set->timers)
        add_id(set, live_timer_id(id, 0), 0);
    return MOVE(set);
}

void event_set_free(struct event_set *set)
{
    if (!set)
        return;
    if (set->timers)
        live_sampler_remove_cgroup(set->plan->live, set->cgroup_id);
    g_array_unref(set->pairs);
    g_array_unref(set->new_ids);
    g_array_unref(set->new_series);
    if (set->threads)
        g_hash_table_unref(set->threads);
    g_free(set);
}

bool event_set_is_per_thread(const struct event_set *set)
{
    return set->threads;
}

const char *event_set_fallback_reason(const struct event_set *set)
{
    return set->fallback_reason;
}

bool event_set_keep_up(struct event_set *set, struct error *err)
{
    if (set->timers)
        return timers_cover(set->timers, set->target->cgroup, err);
    if (!set->fallback_reason)
        return true;
    g_autoptr(GArray) pids = target_processes(set->target);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        OWNED_FD proc_fd =
            g_hash_table_contains(set->threads, GINT_TO_POINTER(pid)) ? -1 : procfs_open(pid);
        if (proc_fd < 0 || !target_was_entered_by(set->target, proc_fd))
            continue;
        g_autoptr(GArray) family = target_family(set->target, pid);
        if (!open_processes(set, family, err))
            return false;
    }
    return true;
}

bool event_set_rejoin(struct event_set *set, pid_t pid, struct error *err)
{
    const struct target *target = set->target;
    bool is_thread = target->kind == PCD__TARGET__KIND__THREAD;
    if (!set->threads)
        return true;
    guint n_before = set->pairs->len;
    g_hash_table_add(set->threads, GINT_TO_POINTER(pid));
    if (!open_task(set, pid, is_thread ? SAMPLED_ALONE : SAMPLED_WITH_HEIRS, err))
        return false;
    if (set->pairs->len == n_before)
        return true;
    g_autoptr(GArray) family = procfs_family(pid);
    return open_processes(
        set,
        target_is_cgroup(target) || target->with_children ? family : g_array_set_size(family, 1),
        err);
}

const GArray *event_set_new_ids(const struct event_set *set)
{
    return set->new_ids;
}

const GArray *event_set_new_series(const struct event_set *set)
{
    return set->new_series;
}

static void switch_samples(const struct event_set *set, guint index, unsigned long request)
{
    for (size_t i = 0; i < set->plan->n_series; i++)
        ioctl(g_array_index(set->pairs, struct event_pair, index).sample[i], request, 0);
}

void event_set_enable(struct event_set *set)
{
    if (waits_for_exec(set))
        set->n_enabled = set->pairs->len;
    /* Side-band first, so that no sample falls in a mapping that went unannounced. */
    for (guint i = set->n_enabled; i < set->pairs->len; i++)
        ioctl(g_array_index(set->pairs, struct event_pair, i).side_band, PERF_EVENT_IOC_ENABLE, 0);
    for (guint i = set->n_enabled; i < set->pairs->len; i++)
        switch_samples(set, i, PERF_EVENT_IOC_ENABLE);
    if (set->timers && !set->n_enabled)
        live_sampler_add_cgroup(set->plan->live, set->cgroup_id, set->id);
    set->n_enabled = set->pairs->len;
    g_array_set_size(set->new_ids, 0);
    g_array_set_size(set->new_series, 0);
}

void event_set_disable(struct event_set *set)
{
    if (set->timers)
        live_sampler_remove_cgroup(set->plan->live, set->cgroup_id);
    for (guint i = 0; i < set->pairs->len; i++) {
        switch_samples(set, i, PERF_EVENT_IOC_DISABLE);
        ioctl(g_array_index(set->pairs, struct event_pair, i).side_band, PERF_EVENT_IOC_DISABLE, 0);
    }
}

/* A side-band event reads as its count and its running time; a sampling one as its count and its
 * losses, where the kernel keeps those. */
static uint64_t second_value(int fd)
{
    uint64_t values[2];
    return read(fd, values, sizeof values) == sizeof values ? values[1] : 0;
}

uint64_t event_set_n_lost(const struct event_set *set)
{
    uint64_t sum = 0;
    for (guint i = 0; i < set->pairs->len; i++)
        for (size_t j = 0; j < set->plan->n_series; j++)
            sum += second_value(g_array_index(set->pairs, struct event_pair, i).sample[j]);
    return sum;
}

uint64_t event_set_running_ns(const struct event_set *set)
{
    uint64_t sum = 0;
    for (guint i = 0; i < set->pairs->len; i++) {
        const struct event_pair *pair = &g_array_index(set->pairs, struct event_pair, i);
        sum += pair->sample[0] >= 0 ? second_value(pair->side_band) : 0;
    }
    return sum;
}

bool event_set_is_spent(struct event_set *set)
{
    for (; set->n_spent < set->pairs->len; set->n_spent++) {
        struct pollfd hangup = {
            .fd = g_array_index(set->pairs, struct event_pair, set->n_spent).sample[0]};
        if (hangup.fd >= 0 && (poll(&hangup, 1, 0) <= 0 || !(hangup.revents & POLLHUP)))
            return false;
    }
    return true;
}
