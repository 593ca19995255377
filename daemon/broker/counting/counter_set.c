#include "broker/counting/counter_set.h"

#include <errno.h>

#include "base/clock.h"
#include "broker/counting/ambush.h"
#include "broker/perf.h"
#include "broker/procfs.h"

#define CATCH_UP_S 0.01
#define RACING_S 0.001

enum {
    MAX_ATTEMPTS = 5,
    NEWCOMERS_MS = 50,
    /* A thread that was missed, and is gone within this, did little. */
    UNSURE_MS = 200,
};

struct counter_set {
    const struct target *target;
    uint32_t id;
    const struct rig *rig;
    GPtrArray *on_cgroup; /* a bank for each CPU; empty where the brood gives the total */
    struct brood *brood;
    struct ambush *ambush;
    bool lacks_cgroup_events;
    GArray *unsure; /* threads that began while the events were being opened */
    ev_timer timer;
    uint64_t armed_ns;
    uint64_t looked_ns;
};

static void report_thread(void *context, const struct kin *kin, const struct tally *tally)
{
    const struct counter_set *set = context;
    g_autofree char *name = g_utf8_make_valid(kin->name, -1);
    g_autofree char *process_name = g_utf8_make_valid(kin->process->name, -1);
    Pcd__ThreadReading reading = PCD__THREAD_READING__INIT;
    reading.target = set->id;
    reading.process_serial = kin->process->serial;
    reading.pid = set->rig->hides_pids ? 0 : (uint32_t)kin->process->pid;
    reading.tid = set->rig->hides_pids ? 0 : (uint32_t)kin->tid;
    reading.container_pid = (uint32_t)kin->process->container_pid;
    reading.name = name;
    reading.process_name = process_name;
    reading.counts = tally->counts;
    reading.n_counts = tally->plan->counters->len;
    crew_forward(set->rig->crew, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_THREAD_READING,
                                                        thread_reading, &reading));
}

static struct brood_terms terms_of(struct counter_set *set)
{
    const struct target *target = set->target;
    bool is_whole_cgroup = target_is_cgroup(target) && !target->command;
    bool with_children = target_is_cgroup(target)
                             ? is_whole_cgroup || !set->rig->request->no_inherit
                             : target->with_children;
    enum reach reach = target->kind == PCD__TARGET__KIND__THREAD ? REACH_NOBODY
                       : with_children                           ? REACH_FAMILY
                                                                 : REACH_THREADS;
    return (struct brood_terms){target, set->rig->counter_plan, set->rig->plan->cpus,
                                reach,  is_whole_cgroup,        report_thread,
                                set};
}

static GArray *threads_of(const GArray *pids)
{
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < pids->len; i++) {
        g_autoptr(GArray) more = procfs_threads(g_array_index(pids, pid_t, i));
        g_array_append_vals(tids, more->data, more->len);
    }
    return tids;
}

static GArray *present_threads(const struct target *target)
{
    if (target->kind == PCD__TARGET__KIND__THREAD || target->command)
        return g_array_append_val(g_array_new(false, false, sizeof(pid_t)), target->task);
    g_autoptr(GArray) pids = target_processes(target);
    return threads_of(pids);
}

/* A thread that begins while events are being opened may have inherited all, some or none of them.
 * Its own set could count it twice, so the only sure cure is to close all and begin again. */
static bool open_threads(struct counter_set *set, struct error *err)
{
    struct brood_terms terms = terms_of(set);
    g_autoptr(GArray) tids = present_threads(set->target);
    for (int attempt = 0; attempt < MAX_ATTEMPTS && (!attempt || set->unsure->len); attempt++) {
        brood_free(MOVE(set->brood));
        set->brood = brood_new(&terms, err);
        if (!set->brood || !brood_add(set->brood, tids, set->target->command != NULL, err))
            return false;
        g_autoptr(GHashTable) before = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < tids->len; i++)
            g_hash_table_add(before, GINT_TO_POINTER(g_array_index(tids, pid_t, i)));
        g_array_unref(tids);
        tids = present_threads(set->target);
        g_array_set_size(set->unsure, 0);
        for (guint i = 0; i < tids->len; i++)
            if (!g_hash_table_contains(before, GINT_TO_POINTER(g_array_index(tids, pid_t, i))))
                g_array_append_val(set->unsure, g_array_index(tids, pid_t, i));
    }
    return true;
}

static bool open_cgroup(struct counter_set *set, struct error *err)
{
    int folder = cgroup_perf_folder(set->target->cgroup);
    const GArray *cpus = set->rig->plan->cpus;
    for (guint i = 0; folder >= 0 && i < cpus->len; i++) {
        struct subject subject = {.id = folder, .cpu = g_array_index(cpus, int, i)};
        struct bank *bank = bank_new(set->rig->counter_plan, &subject);
        if (!bank && (errno == EMFILE || errno == ENFILE))
            return perf_failed_to("count", errno, set->target->name, err);
        if (!bank)
            break;
        g_ptr_array_add(set->on_cgroup, bank);
    }
    set->lacks_cgroup_events = set->on_cgroup->len < cpus->len;
    if (set->lacks_cgroup_events)
        g_ptr_array_set_size(set->on_cgroup, 0);
    return !(set->lacks_cgroup_events || set->rig->counter_plan->by_thread) ||
           open_threads(set, err);
}

struct counter_set *counter_set_new(const struct target *target, uint32_t id, const struct rig *rig,
                                    struct error *err)
{
    OWNED(counter_set) set = g_new0(struct counter_set, 1);
    set->target = target;
    set->id = id;
    set->rig = rig;
    set->on_cgroup = g_ptr_array_new_with_free_func((GDestroyNotify)bank_free);
    set->unsure = g_array_new(false, false, sizeof(pid_t));
    if (target_is_cgroup(target) && target->command) {
        struct brood_terms terms = terms_of(set);
        set->ambush = ambush_new(target, &terms);
        return MOVE(set);
    }
    return (target_is_cgroup(target) ? open_cgroup(set, err) : open_threads(set, err)) ? MOVE(set)
                                                                                       : NULL;
}

void counter_set_free(struct counter_set *set)
{
    if (!set)
        return;
    ev_timer_stop(set->rig->loop, &set->timer);
    ambush_free(set->ambush);
    brood_free(set->brood);
    g_ptr_array_unref(set->on_cgroup);
    g_array_unref(set->unsure);
    g_free(set);
}

bool counter_set_is_per_thread(const struct counter_set *set)
{
    return !set->on_cgroup->len;
}

/* A process that comes from outside, as by `docker exec`, has inherited nothing. */
static void add_newcomers(struct counter_set *set)
{
    g_autoptr(GArray) pids = target_processes(set->target);
    brood_catch_up(set->brood);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        OWNED_FD proc_fd = brood_knows(set->brood, pid) ? -1 : procfs_open(pid);
        if (proc_fd < 0 || !target_was_entered_by(set->target, proc_fd))
            continue;
        g_autoptr(GArray) family = target_family(set->target, pid);
        g_autoptr(GArray) tids = threads_of(family);
        for (guint j = tids->len; j-- > 0;)
            if (brood_knows(set->brood, g_array_index(tids, pid_t, j)))
                g_array_remove_index(tids, j);
        struct error err;
        if (!brood_add(set->brood, tids, false, &err))
            crew_warn(set->rig->crew, "missed_process", err.hint, "%s", err.cause);
        brood_enable(set->brood);
    }
}

static void warn_of_unsure(struct counter_set *set)
{
    unsigned n_alive = 0;
    for (guint i = 0; i < set->unsure->len; i++)
        n_alive += procfs_status_of(g_array_index(set->unsure, pid_t, i), &(struct task_status){0});
    g_array_set_size(set->unsure, 0);
    if (n_alive && counter_set_is_per_thread(set))
        crew_warn(set->rig->crew, "missed_process", "a container or a cgroup has no such gap",
                  "%u threads of %s began while its counters were being set up, and may be missing",
                  n_alive, set->target->name);
}

static bool has_heirs_to_follow(const struct counter_set *set)
{
    return set->brood && (set->rig->counter_plan->by_thread || set->lacks_cgroup_events);
}

static void give_up_threads(struct counter_set *set, const struct error *err)
{
    crew_warn(set->rig->crew, "too_many_threads", err->hint, "the %s of %s end early: %s",
              set->on_cgroup->len ? "rows" : "counts", set->target->name, err->cause);
    brood_stop(set->brood);
    if (!set->on_cgroup->len)
        counter_set_report(set);
    brood_free(MOVE(set->brood));
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, G_GNUC_UNUSED int events)
{
    struct counter_set *set = timer->data;
    uint64_t now_ns = clock_now_ns();
    const struct counter_plan *plan = set->rig->counter_plan;
    bool races = set->ambush || (plan->by_thread && !plan->processor->tells_exits);
    timer->repeat = races ? RACING_S : CATCH_UP_S;
    if (set->ambush)
        ambush_look(set->ambush);
    if (set->unsure->len && now_ns - set->armed_ns > UNSURE_MS * NS_PER_MS)
        warn_of_unsure(set);
    struct error err;
    if (has_heirs_to_follow(set) && !brood_fits(set->brood, &err))
        give_up_threads(set, &err);
    if (!has_heirs_to_follow(set)) {
        if (!set->ambush && !set->unsure->len)
            ev_timer_stop(loop, timer);
    } else if (target_is_cgroup(set->target) && !set->target->command &&
               now_ns - set->looked_ns > NEWCOMERS_MS * NS_PER_MS) {
        set->looked_ns = now_ns;
        add_newcomers(set);
    } else {
        brood_catch_up(set->brood);
    }
}

void counter_set_arm(struct counter_set *set)
{
    for (guint i = 0; i < set->on_cgroup->len; i++)
        bank_enable(set->on_cgroup->pdata[i]);
    if (set->brood)
        brood_enable(set->brood);
    if (set->lacks_cgroup_events)
        crew_warn(set->rig->crew, "per_thread_events",
                  "run pcd as root on the host, with the cgroup tree mounted",
                  "%s is counted thread by thread, since pcd gets no events on its cgroup; "
                  "processes that join it are seen late",
                  set->target->name);
    set->armed_ns = clock_now_ns();
    ev_timer_init(&set->timer, on_timer, RACING_S, RACING_S);
    set->timer.data = set;
    ev_timer_start(set->rig->loop, &set->timer);
}

void counter_set_adopt(struct counter_set *set, pid_t pid)
{
    if (!set->ambush)
        return;
    bool was_late = false;
    set->brood = ambush_take(set->ambush, pid, &was_late);
    ambush_free(MOVE(set->ambush));
    if (!set->brood || was_late)
        crew_warn(set->rig->crew, "late_start", "run it again, or count the whole container",
                  "the engine started %s before its counters were ready, so %s",
                  set->target->command,
                  set->brood ? "its first moments are missing" : "nothing was counted");
}

void counter_set_report(struct counter_set *set)
{
    if (!set->brood && !set->on_cgroup->len)
        return;
    OWNED(tally) tally = tally_new(set->rig->counter_plan);
    for (guint i = 0; i < set->on_cgroup->len; i++)
        bank_read(set->on_cgroup->pdata[i], tally);
    if (!set->on_cgroup->len)
        brood_read(set->brood, tally);
    Pcd__Reading reading = PCD__READING__INIT;
    reading.target = set->id;
    reading.counts = tally->counts;
    reading.n_counts = tally->plan->counters->len;
    crew_forward(set->rig->crew,
                 &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_READING, reading, &reading));
}

void counter_set_stop(struct counter_set *set)
{
    ev_timer_stop(set->rig->loop, &set->timer);
    if (set->brood)
        brood_stop(set->brood);
    for (guint i = 0; i < set->on_cgroup->len; i++)
        bank_disable(set->on_cgroup->pdata[i]);
    counter_set_report(set);
    warn_of_unsure(set);
    if (set->brood && brood_has_gaps(set->brood))
        crew_warn(set->rig->crew, "threads_not_told", "count fewer events",
                  "pcd could not follow every thread of %s, so more than usual is under [other]",
                  set->target->command ? set->target->command : set->target->name);
    brood_free(MOVE(set->brood));
}

bool counter_set_is_spent(struct counter_set *set)
{
    return !set->brood || brood_is_extinct(set->brood);
}
