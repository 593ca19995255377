#include "broker/attachment.h"

#include <string.h>

#include "base/clock.h"
#include "broker/counting/counter_set.h"
#include "broker/meter.h"
#include "broker/procfs.h"
#include "broker/vitals.h"

enum {
    NUMBERS_AT_ONCE = 8192,
    /* After a target ends: how long its files stay reachable, and its exit code is awaited. */
    VIEW_KEPT_MS = 750,
    EXIT_CODE_WAIT_MS = 3000,
    POD_EXIT_CODE_WAIT_MS = 30000, /* the CRI gives it only once the runtime has cleaned up */
    RUNTIME_CPU_MS = 5, /* what a runtime may use before it forks a container's first process */
};

struct attachment {
    const struct rig *rig;
    uint32_t id;
    struct target *target;
    /* Each is NULL if it was not asked for, and once the target has ended: */
    struct event_set *events;
    struct counter_set *counters;
    struct vitals *vitals;
    struct meter *meter;
    struct view_set *views;
    GHashTable *early_birds; /* of a newborn: the PIDs that had run exec before it was armed */
    bool had_sleeper;        /* and whether some process had not */
    uint64_t unsampled_ns;
    ev_io emptied;
    uint64_t ended_ns;
    Pcd__TargetEnd end;
    bool ran_out_of_memory;
    bool reported;
};

/* Every recording samples or counts. */
static bool is_live(const struct attachment *a)
{
    return a->events || a->counters;
}

static void close_events(struct attachment *a)
{
    if (ev_is_active(&a->emptied)) {
        ev_io_stop(a->rig->loop, &a->emptied);
        close(a->emptied.fd);
    }
    if (a->rig->tracer && a->events)
        tracer_remove(a->rig->tracer, a->target);
    meter_free(MOVE(a->meter));
    event_set_free(MOVE(a->events));
    counter_set_free(MOVE(a->counters));
    vitals_free(MOVE(a->vitals));
}

struct attachment *attachment_new(struct target *target, uint32_t id, const struct rig *rig,
                                  struct error *err)
{
    OWNED(attachment) a = g_new0(struct attachment, 1);
    a->rig = rig;
    a->id = id;
    a->target = target;
    a->end = (Pcd__TargetEnd)PCD__TARGET_END__INIT;
    if (rig->counter_plan && !(a->counters = counter_set_new(target, id, rig, err)))
        return NULL;
    if (rig->rings && !(a->events = event_set_new(target, id, rig, err)))
        return NULL;
    a->meter = meter_new(target, id, rig, a->events);
    if (!a->events)
        return MOVE(a);
    /* Taken now, while there surely is a process to take it from. */
    a->views = view_set_new();
    pid_t first = target->task        ? target->task
                  : target->container ? (pid_t)target->container->pid
                                      : 0;
    OWNED_FD proc_fd = target_open_task(target, first);
    if (proc_fd >= 0)
        view_set_meet(a->views, proc_fd);
    return MOVE(a);
}

void attachment_free(struct attachment *a)
{
    if (!a)
        return;
    close_events(a);
    view_set_free(a->views);
    if (a->early_birds)
        g_hash_table_unref(a->early_birds);
    target_free(a->target);
    g_free(a);
}

static void announce(const struct attachment *a)
{
    const struct target *target = a->target;
    Pcd__Container container;
    Pcd__Target facts = PCD__TARGET__INIT;
    facts.id = a->id;
    facts.kind = target->command ? PCD__TARGET__KIND__COMMAND : target->kind;
    facts.name = target->command ? target->command : target->name;
    facts.per_thread =
        a->events ? event_set_is_per_thread(a->events) : counter_set_is_per_thread(a->counters);
    facts.start_ns = clock_now_ns() - a->rig->origin_ns;
    if (target->container) {
        container = *target->container;
        if (!a->rig->request->labels)
            container.n_labels = 0; /* they can hold secrets, and profiles get passed around */
        container.pid = a->rig->hides_pids ? 0 : container.pid;
        facts.container = &container;
    }
    Ipc__Attach attach = IPC__ATTACH__INIT;
    attach.target = &facts;
    if (!target_is_cgroup(target) && !target->with_children)
        attach.only_pid = (uint32_t)target->pid;
    Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_ATTACH, attach, &attach);
    crew_send(a->rig->crew, &message, -1);
}

static void send_new_ids(const struct attachment *a)
{
    const GArray *all = event_set_new_ids(a->events);
    for (guint at = 0; at < all->len; at += NUMBERS_AT_ONCE) {
        Ipc__EventIds ids = IPC__EVENT_IDS__INIT;
        ids.target = a->id;
        ids.ids = &g_array_index(all, uint64_t, at);
        ids.series = &g_array_index(event_set_new_series(a->events), uint32_t, at);
        ids.n_ids = ids.n_series = MIN(all->len - at, NUMBERS_AT_ONCE);
        Ipc__ToWorker message =
            WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_EVENT_IDS, event_ids, &ids);
        crew_send(a->rig->crew, &message, -1);
    }
}

static void send_members(const struct attachment *a)
{
    g_autoptr(GArray) all = target_processes(a->target);
    for (guint at = 0; at < all->len; at += NUMBERS_AT_ONCE) {
        Ipc__Members members = IPC__MEMBERS__INIT;
        members.target = a->id;
        members.pids = &g_array_index(all, uint32_t, at);
        members.n_pids = MIN(all->len - at, NUMBERS_AT_ONCE);
        Ipc__ToWorker message =
            WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_MEMBERS, members, &members);
        crew_send(a->rig->crew, &message, -1);
    }
}

static void report_end(struct attachment *a)
{
    a->end.target = a->id;
    a->end.time_ns = a->ended_ns - a->rig->origin_ns;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_TARGET_END, target_end, &a->end);
    crew_forward(a->rig->crew, &frame);
    a->reported = true;
}

static void stop(struct attachment *a, bool has_ended)
{
    if (a->events) {
        event_set_disable(a->events);
        crew_send(a->rig->crew,
                  &(Ipc__ToWorker)WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_N_LOST, n_lost,
                                            event_set_n_lost(a->events)),
                  -1);
    }
    meter_report(a->meter);
    if (a->counters)
        counter_set_stop(a->counters);
    if (a->vitals)
        vitals_report(a->vitals, has_ended);
    close_events(a);
}

static void end(struct attachment *a)
{
    stop(a, true);
    a->ended_ns = clock_now_ns();
    Ipc__Release release = IPC__RELEASE__INIT;
    release.target = a->id;
    release.time_ns = a->ended_ns - a->rig->origin_ns;
    Ipc__ToWorker message =
        WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_RELEASE, release, &release);
    crew_send(a->rig->crew, &message, -1);
}

void attachment_end(struct attachment *a)
{
    if (is_live(a))
        end(a);
}

static bool has_ended(struct attachment *a)
{
    switch (a->target->kind) {
    case PCD__TARGET__KIND__CONTAINER:
        return a->target->is_newborn ? cgroup_is_removed(a->target->cgroup)
                                     : cgroup_is_empty(a->target->cgroup);
    case PCD__TARGET__KIND__CGROUP: /* an empty one may fill again */
        return cgroup_is_removed(a->target->cgroup);
    default:
        return (a->events ? event_set_is_spent(a->events) : counter_set_is_spent(a->counters)) &&
               !target_is_alive(a->target);
    }
}

/* The engine removes the cgroup moments after it empties, and its last figures with it. */
static void on_emptied(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    if (has_ended(watcher->data))
        end(watcher->data);
}

static void begin_sampling(struct attachment *a)
{
    send_new_ids(a);
    a->unsampled_ns = meter_start(a->meter);
    event_set_enable(a->events);
    if (a->rig->tracer)
        tracer_add(a->rig->tracer, a->target, a->id);
    if (!a->target->command)
        send_members(a);

    if (event_set_fallback_reason(a->events))
        crew_warn(
            a->rig->crew, "per_thread_events",
            "run pcd as root on the host, with the cgroup tree mounted",
            "%s is sampled thread by thread, because %s; processes that join it are seen late",
            a->target->name, event_set_fallback_reason(a->events));
}

static void watch_for_the_end(struct attachment *a)
{
    int watch =
        a->target->kind == PCD__TARGET__KIND__CONTAINER ? cgroup_watch(a->target->cgroup) : -1;
    if (watch >= 0) {
        ev_io_init(&a->emptied, on_emptied, watch, EV_READ);
        a->emptied.data = a;
        ev_io_start(a->rig->loop, &a->emptied);
    }
}

/* A runtime forks the container's first process, which runs exec only to become its program. */
static void note_early_birds(struct attachment *a)
{
    a->early_birds = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pids = target_processes(a->target);
    for (guint i = 0; i < pids->len; i++) {
        OWNED_FD proc_fd = procfs_open(g_array_index(pids, pid_t, i));
        struct task_stat stat;
        if (!procfs_stat(proc_fd, &stat))
            continue;
        a->had_sleeper |= !stat.has_execed;
        if (stat.has_execed)
            g_hash_table_add(a->early_birds, GINT_TO_POINTER(g_array_index(pids, pid_t, i)));
    }
}

void attachment_arm(struct attachment *a)
{
    announce(a);
    if (a->rig->request->vitals)
        a->vitals = vitals_new(a->target, a->id, a->rig);
    if (a->counters)
        counter_set_arm(a->counters);
    if (a->events)
        begin_sampling(a);
    else
        a->unsampled_ns = meter_start(a->meter);
    if (a->target->is_newborn)
        note_early_birds(a);
    else
        watch_for_the_end(a);
}

bool attachment_confirm(struct attachment *a, struct target *started)
{
    struct target *target = a->target;
    target->is_newborn = false;
    /* By now it has a folder in every hierarchy. */
    if (started && is_live(a) && !cgroup_is_removed(target->cgroup) &&
        g_str_equal(cgroup_path(started->cgroup), cgroup_path(target->cgroup))) {
        struct target newborn = *target;
        *target = *started;
        *started = newborn;
    } else if (started) {
        attachment_end(a);
        return false;
    }
    if (is_live(a)) {
        watch_for_the_end(a);
        meter_seek_quota(a->meter); /* its limits were not yet set at its birth */
    }
    return true;
}

bool attachment_missed_the_start(const struct attachment *a)
{
    /* It ended before the engine could say which process was its first. */
    if (a->early_birds && !a->target->container->pid)
        return !a->had_sleeper && a->unsampled_ns > RUNTIME_CPU_MS * NS_PER_MS;
    return !a->early_birds ||
           g_hash_table_contains(a->early_birds, GUINT_TO_POINTER(a->target->container->pid));
}

static void keep_up(struct attachment *a)
{
    if (a->rig->tracer)
        tracer_keep_up(a->rig->tracer, a->target, a->id);
    struct error err;
    if (!event_set_keep_up(a->events, &err))
        crew_warn(a->rig->crew, "missed_process", err.hint, "%s", err.cause);
    send_new_ids(a);
    event_set_enable(a->events);
}

void attachment_rejoin(struct attachment *a, pid_t pid)
{
    if (!a->events)
        return;
    struct error err;
    if (!event_set_rejoin(a->events, pid, &err))
        crew_warn(a->rig->crew, "missed_process", err.hint,
                  "a process ran a set-user-ID program, and is missing from then on: %s",
                  err.cause);
    else if (event_set_new_ids(a->events)->len)
        crew_warn(
            a->rig->crew, "setuid_exec", "a container or a cgroup is sampled with no such gap",
            "a process ran a set-user-ID program, and is missing for up to a second from then");
    send_new_ids(a);
    event_set_enable(a->events);
}

static bool may_get_exit_code(const struct attachment *a, uint64_t waited_ms)
{
    const struct target *target = a->target;
    /* Only the engine knows a first PID, so one without is a container that it never heard of. */
    return a->rig->hears_engine && target->container &&
           (target->container->pid || a->early_birds) &&
           (target_is_cgroup(target) || target->task == (pid_t)target->container->pid) &&
           waited_ms < (*target->container->pod ? POD_EXIT_CODE_WAIT_MS : EXIT_CODE_WAIT_MS);
}

void attachment_tick(struct attachment *a)
{
    if (is_live(a) && has_ended(a))
        end(a);
    if (is_live(a))
        meter_report(a->meter);
    if (a->events) {
        keep_up(a);
        view_set_sweep(a->views);
    }
    if (is_live(a))
        return;
    uint64_t since_ms = (clock_now_ns() - a->ended_ns) / NS_PER_MS;
    if (since_ms >= VIEW_KEPT_MS)
        view_set_free(MOVE(a->views));
    if (!a->reported && !may_get_exit_code(a, since_ms))
        report_end(a);
}

void attachment_hear(struct attachment *a, const struct engine_event *event)
{
    /* What comes before a newborn's start is about its last life. */
    if (a->reported || a->target->is_newborn || !a->target->container ||
        strcmp(a->target->container->id, event->id) != 0)
        return;
    if (event->action == ENGINE_OUT_OF_MEMORY) {
        a->ran_out_of_memory = true;
        crew_warn(a->rig->crew, "out_of_memory",
                  "raise its memory limit, or find what grows with --mode memory",
                  "the kernel killed a process of %s for lack of memory",
                  a->target->container->name);
    }
    if (event->action != ENGINE_DIED)
        return;
    a->end.status_case = PCD__TARGET_END__STATUS_EXIT_CODE;
    a->end.exit_code = event->exit_code;
    a->end.oom_killed = a->ran_out_of_memory && event->exit_code;
    attachment_end(a);
    report_end(a);
}

void attachment_adopt(struct attachment *a, pid_t pid)
{
    if (a->counters)
        counter_set_adopt(a->counters, pid);
}

void attachment_report_counts(struct attachment *a)
{
    if (a->counters)
        counter_set_report(a->counters);
}

void attachment_stop(struct attachment *a)
{
    if (is_live(a))
        stop(a, false);
    else if (!a->reported)
        report_end(a);
}

uint32_t attachment_id(const struct attachment *a)
{
    return a->id;
}

const struct target *attachment_target(const struct attachment *a)
{
    return a->target;
}

uint64_t attachment_unsampled_ns(const struct attachment *a)
{
    return a->unsampled_ns;
}

bool attachment_is_sampling(const struct attachment *a)
{
    return is_live(a);
}

bool attachment_is_calm(const struct attachment *a)
{
    return ev_is_active(&a->emptied) && a->events && !event_set_is_per_thread(a->events) &&
           !view_set_has_orphans(a->views);
}

bool attachment_is_reported(const struct attachment *a)
{
    return a->reported;
}

bool attachment_is_over(const struct attachment *a)
{
    return a->reported && !a->views;
}

struct view_set *attachment_views(const struct attachment *a)
{
    return a->views;
}
