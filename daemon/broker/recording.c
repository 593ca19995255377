#include "broker/recording.h"

#include <errno.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/answer.h"
#include "broker/arrivals.h"
#include "broker/counting/exit_probe.h"
#include "broker/cpu_watch.h"
#include "broker/perf.h"
#include "broker/pulse.h"
#include "broker/rounds.h"
#include "broker/selection.h"
#include "ipc/request.h"

/* `docker restart` starts a container again well within this. */
#define RESTART_WAIT_NS (2 * NS_PER_S)
#define GUARD_S 0.05

enum {
    SPARE_FDS = 24
};

struct recording {
    const struct brief *brief;
    const Pcd__RecordRequest *request;
    struct selection *selection;
    struct rig rig;
    struct arrivals *arrivals; /* NULL unless it follows an engine */
    GPtrArray *attachments;
    struct rounds rounds;
    struct cpu_watch *cpus;
    uint32_t last_id;
    enum {
        PREPARING,
        WAITING, /* for a container to start */
        SAMPLING,
        FINISHING,
    } stage;
    ev_io orders;
    ev_timer tick;
    ev_timer deadline;
    ev_timer interval;
    ev_timer beat;
    ev_timer guard;          /* over the probes */
    uint64_t empty_since_ns; /* 0 while something is being sampled */
    bool has_seen_start;
    bool awaits_probes;
    bool failed;
    struct error *err;
};

/* With none to spare, what fails is some read of /proc, which looks like a task that has gone. */
static bool check_spare_fds(const char *what, struct error *err)
{
    return io_has_spare_fds(SPARE_FDS) || perf_failed(EMFILE, what, err);
}

static struct attachment *attach(struct recording *r, struct target *target, struct error *err)
{
    pulse_beat(r->brief, false);
    struct attachment *attachment = attachment_new(target, r->last_id + 1, &r->rig, err);
    if (attachment && !check_spare_fds(target->name, err))
        attachment_free(MOVE(attachment));
    if (attachment) {
        r->last_id++;
        g_ptr_array_add(r->attachments, attachment);
        r->rig.n_targets = r->attachments->len;
    }
    return attachment;
}

static void stop_watching(struct recording *r)
{
    arrivals_free(MOVE(r->arrivals));
    ev_timer_stop(r->rig.loop, &r->tick);
    ev_timer_stop(r->rig.loop, &r->deadline);
    ev_timer_stop(r->rig.loop, &r->interval);
    ev_timer_stop(r->rig.loop, &r->guard);
}

/* The broker stays, to answer the worker's last queries, until the worker has exited. */
static void finish(struct recording *r, Pcd__End__Reason reason)
{
    if (r->stage == WAITING) {
        r->failed = true;
        error_set(r->err, ERROR_FAILED, 0, NULL, "the wait ended before a container started");
        if (!r->rig.hears_engine)
            error_hint(r->err, "the engine stopped reporting: check that it is running");
        ev_break(r->rig.loop, EVBREAK_ALL);
    }
    if (r->stage != SAMPLING)
        return;
    r->stage = FINISHING;
    stop_watching(r);
    uint64_t traced_until_ns = r->rig.tracer ? tracer_stop(r->rig.tracer) : 0;
    for (guint i = 0; i < r->attachments->len; i++)
        attachment_stop(r->attachments->pdata[i]);
    timers_free(MOVE(r->rig.timers)); /* the client may be long in taking the rest */
    cpu_watch_look(r->cpus, r->rig.crew);
    Pcd__End end = PCD__END__INIT;
    end.reason = reason;
    end.time_ns = (traced_until_ns ? traced_until_ns : clock_now_ns()) - r->rig.origin_ns;
    Ipc__ToWorker message = WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_FINISH, finish, &end);
    crew_send(r->rig.crew, &message, -1);
    probes_free(MOVE(r->rig.probes));
}

/* Under --wait the duration counts from a container's start. A newborn may yet fail to start. */
static bool awaits_start(const struct recording *r)
{
    return r->request->wait && !r->has_seen_start && r->rig.hears_engine;
}

static bool may_be_restarted(struct recording *r)
{
    if (!r->empty_since_ns)
        r->empty_since_ns = clock_now_ns();
    enum comeback comeback = selection_comeback(r->selection);
    if (comeback == COMEBACK_DUE)
        r->empty_since_ns = clock_now_ns();
    return comeback != COMEBACK_NONE && clock_now_ns() - r->empty_since_ns < RESTART_WAIT_NS;
}

static void finish_if_nothing_is_left(void *context)
{
    struct recording *r = context;
    for (guint i = 0; i < r->attachments->len; i++) {
        if (!attachment_is_reported(r->attachments->pdata[i])) {
            r->empty_since_ns = 0;
            return;
        }
    }
    if (!r->rig.hears_engine || !(r->stage == WAITING || awaits_start(r) ||
                                  selection_outlasts_targets(r->selection) || may_be_restarted(r)))
        finish(r, PCD__END__REASON__TARGETS_ENDED);
}

/* A container that has just ended is let go of promptly, however rare the rounds had become. */
static void on_caught_up(void *context)
{
    struct recording *r = context;
    if (r->request->standing && ev_is_active(&r->tick) && !rounds_are_calm(r->attachments) &&
        ev_timer_remaining(r->rig.loop, &r->tick) > ROUNDS_PROMPT_S) {
        r->tick.repeat = ROUNDS_PROMPT_S;
        ev_timer_again(r->rig.loop, &r->tick);
    }
    finish_if_nothing_is_left(r);
}

static void start_deadline(struct recording *r)
{
    if (r->awaits_probes)
        return;
    ev_now_update(r->rig.loop);
    r->deadline.repeat = clock_seconds(r->request->duration_ns);
    ev_timer_again(r->rig.loop, &r->deadline);
}

static void arm(struct recording *r);

static bool is_covered(const struct recording *r, const struct target *target)
{
    for (guint i = 0; i < r->attachments->len; i++)
        if (attachment_is_sampling(r->attachments->pdata[i]) &&
            target_covers(attachment_target(r->attachments->pdata[i]), target))
            return true;
    return false;
}

static void miss(void *context, const struct error *err)
{
    struct recording *r = context;
    if (r->stage != WAITING) {
        crew_warn(r->rig.crew, "missed_container", err->hint,
                  "a container that started during the recording was missed: %s", err->cause);
        return;
    }
    *r->err = *err;
    r->failed = true;
    ev_break(r->rig.loop, EVBREAK_ALL);
}

static struct attachment *join(void *context, struct target *target)
{
    struct recording *r = context;
    if (is_covered(r, target)) {
        target_free(target);
        return NULL;
    }
    struct error err;
    struct attachment *attachment = attach(r, target, &err);
    r->has_seen_start |= attachment && !attachment_target(attachment)->is_newborn;
    if (!attachment)
        miss(r, &err);
    else if (r->stage == WAITING)
        arm(r);
    else
        attachment_arm(attachment);
    return attachment;
}

static void on_started(void *context)
{
    struct recording *r = context;
    r->has_seen_start = true;
    if (!ev_is_active(&r->deadline))
        start_deadline(r);
}

static void on_tick(struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    struct recording *r = watcher->data;
    cpu_watch_look(r->cpus, r->rig.crew);
    watcher->repeat = rounds_make(&r->rounds, r->attachments, &r->rig);
    ev_timer_again(loop, watcher);
    if (!ev_is_active(&r->deadline) && !awaits_start(r))
        start_deadline(r);
    finish_if_nothing_is_left(r);
}

static void on_beat(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    struct recording *r = watcher->data;
    pulse_beat(r->brief, r->stage != WAITING);
}

static void on_guard(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                     G_GNUC_UNUSED int events)
{
    struct recording *r = watcher->data;
    double hits_per_s = probes_excess_hits_per_s(r->rig.probes);
    if (hits_per_s <= 0)
        return;
    crew_warn(r->rig.crew, "probes_detached",
              r->rig.plan->mode->kind == MODE_ALLOC
                  ? "--mode memory shows what grows, and needs no probes"
                  : "time a function that is called less often, such as its caller",
              "the probes were hit %.0f times a second, which would slow the target, so pcd "
              "removed them and ended the recording",
              hits_per_s);
    finish(r, PCD__END__REASON__STOPPED);
}

static void on_deadline(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                        G_GNUC_UNUSED int events)
{
    finish(watcher->data, PCD__END__REASON__DONE);
}

static void on_interval(struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    struct recording *r = watcher->data;
    /* The last one is ended by the recording's own end. */
    if (r->request->duration_ns && (!ev_is_active(&r->deadline) ||
                                    ev_timer_remaining(loop, &r->deadline) < watcher->repeat / 10))
        return;
    uint64_t time_ns = clock_now_ns() - r->rig.origin_ns;
    for (guint i = 0; i < r->attachments->len; i++)
        attachment_report_counts(r->attachments->pdata[i]);
    crew_forward(r->rig.crew, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_INTERVAL_END_NS,
                                                     interval_end_ns, time_ns));
}

static void adopt(struct recording *r, Pcd__Adopt *command)
{
    for (guint i = 0; i < r->attachments->len; i++)
        attachment_adopt(r->attachments->pdata[i], (pid_t)command->pid);
    crew_send(r->rig.crew,
              &(Ipc__ToWorker)WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_ADOPT, adopt, command),
              -1);
}

static void on_order(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct recording *r = watcher->data;
    OWNED_MESSAGE(Ipc__Order) order =
        channel_receive(watcher->fd, &ipc__order__descriptor, NULL, 0, 0, r->err);
    r->failed |= !order; /* another watcher may have failed in this same turn of the loop */
    if (!order)
        ev_break(loop, EVBREAK_ALL);
    else if (order->body_case != IPC__ORDER__BODY_ADOPT)
        finish(r, PCD__END__REASON__STOPPED);
    else if (r->stage == SAMPLING)
        adopt(r, order->adopt);
}

static void arm(struct recording *r)
{
    r->stage = SAMPLING;
    r->awaits_probes = r->rig.probes;
    if (r->rig.probes)
        ev_timer_again(r->rig.loop, &r->guard);
    rig_start(&r->rig, r->brief);
    for (guint i = 0; i < r->attachments->len; i++)
        attachment_arm(r->attachments->pdata[i]);

    const GPtrArray *misses = selection_misses(r->selection);
    for (guint i = 0; i < misses->len; i++) {
        const struct error *why = misses->pdata[i];
        crew_warn(r->rig.crew, "missed_container", why->hint, "%s", why->cause);
    }
    Pcd__Armed armed = PCD__ARMED__INIT;
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_ARMED, armed, &armed);
    crew_forward(r->rig.crew, &frame);
    if (!awaits_start(r))
        start_deadline(r);
    ev_timer_start(r->rig.loop, &r->tick);
    ev_timer_again(r->rig.loop, &r->interval);
}

/* The worker is ready. Orders are heard only from now, so that an early stop finds a recording. */
static void begin(struct recording *r)
{
    r->stage = WAITING;
    ev_io_start(r->rig.loop, &r->orders);
    if (!r->request->wait)
        arm(r);
    if (!r->rig.hears_engine)
        return;
    r->arrivals = arrivals_new(&r->rig, r->selection, r->attachments,
                               (struct arrival_callbacks){join, miss, on_started, on_caught_up, r});
    arrivals_start(r->arrivals);
}

/* The duration counts from now. */
static void on_probes_begun(struct recording *r, const Pcd__Error *failure)
{
    r->awaits_probes = false;
    if (failure) {
        r->failed = !wire_error_unpack(failure, r->err);
        ev_break(r->rig.loop, EVBREAK_ALL);
    } else if (r->stage == SAMPLING && !awaits_start(r)) {
        start_deadline(r);
    }
}

static void on_query(void *context, const Ipc__Query *query)
{
    struct recording *r = context;
    if (r->stage == PREPARING) {
        begin(r);
        return;
    }
    struct attachment *attachment = NULL;
    for (guint i = 0; i < r->attachments->len; i++)
        if (attachment_id(r->attachments->pdata[i]) == query->target)
            attachment = r->attachments->pdata[i];
    pulse_beat(r->brief, false); /* a worker that asks is at work */
    if (query->kind == IPC__QUERY__KIND__BEGUN)
        on_probes_begun(r, query->failure);
    if (!r->failed)
        answer_query(&r->rig, attachment, query);
}

static void on_worker_exit(void *context, const struct error *err)
{
    struct recording *r = context;
    r->failed = err;
    if (err)
        *r->err = *err;
    ev_break(r->rig.loop, EVBREAK_ALL);
}

static bool make_plans(struct recording *r, struct error *err)
{
    const Ipc__Grant *grant = r->brief->grant;
    r->rig.plan = plan_new(r->request, grant, err);
    if (!r->rig.plan || !r->request->counting)
        return r->rig.plan;
    struct processor *processor = processor_new();
    processor->tells_exits = r->request->counting->by_thread &&
                             exit_probe_succeeds(g_array_index(r->rig.plan->cpus, int, 0));
    r->rig.counter_plan = counter_plan_new(r->request->counting,
                                           grant->level >= IPC__LEVEL__LEVEL_TRACE, processor, err);
    return r->rig.counter_plan;
}

static bool prepare(struct recording *r, struct error *err)
{
    /* The worker starts up while the targets are being found. */
    r->rig.crew = crew_new(r->rig.loop, r->brief->grant->limits, r->brief->gauges,
                           (struct crew_callbacks){on_query, on_worker_exit, r}, err);
    g_autoptr(GPtrArray) targets =
        r->rig.crew && make_plans(r, err) ? selection_resolve(r->selection, err) : NULL;
    if (!targets)
        return false;
    if (request_takes_samples(r->request) && !rig_prepare_to_sample(&r->rig, targets, err))
        return false;
    r->cpus = cpu_watch_new(r->rig.plan->cpus);
    r->rig.hears_engine = selection_engine(r->selection);
    while (targets->len)
        if (!attach(r, g_ptr_array_steal_index(targets, 0), err))
            return false;
    return true;
}

static void recording_clear(struct recording *r)
{
    stop_watching(r);
    ev_io_stop(r->rig.loop, &r->orders);
    ev_timer_stop(r->rig.loop, &r->beat);
    cpu_watch_free(r->cpus);
    g_ptr_array_unref(r->attachments);
    rig_clear(&r->rig);
    selection_free(r->selection);
}

bool recording_run(const struct brief *brief, struct error *err)
{
    const Pcd__RecordRequest *request = brief->request;
    __attribute__((cleanup(recording_clear))) struct recording r = {
        .request = request,
        .brief = brief,
        .selection = selection_new(brief),
        .rig.request = request,
        .rig.neighbours = neighbours_new(brief),
        .rig.hides_pids = scope_hides_pids(brief->scope),
        .rig.loop = ev_default_loop(EVFLAG_NOENV | EVBACKEND_POLL),
        .attachments = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_free),
        .err = err,
    };
    ev_io_init(&r.orders, on_order, brief->orders, EV_READ);
    ev_timer_init(&r.tick, on_tick, ROUNDS_PROMPT_S, ROUNDS_PROMPT_S);
    ev_init(&r.deadline, on_deadline);
    ev_timer_init(&r.interval, on_interval, 0,
                  clock_seconds(request->counting ? request->counting->interval_ns : 0));
    ev_timer_init(&r.beat, on_beat, 0, pulse_interval_s(brief));
    ev_timer_init(&r.guard, on_guard, 0, GUARD_S);
    r.guard.data = r.orders.data = r.tick.data = r.deadline.data = r.interval.data = r.beat.data =
        &r;
    ev_timer_again(r.rig.loop, &r.beat);
    if (!check_spare_fds("anything", err) || !prepare(&r, err))
        return false;
    ev_run(r.rig.loop, 0);
    return !r.failed;
}
