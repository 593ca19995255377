#include "worker/worker.h"

#include <ev.h>

#include "base/clock.h"
#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/sandbox.h"
#include "worker/pipeline.h"

/* The broker sets the pace, unless it is held up or done. */
#define TICK_S 1.0

struct worker {
    struct ev_loop *loop;
    struct broker_link *broker;
    struct drain *drain;
    struct pipeline *pipeline; /* NULL until the broker says start */
    ev_io notices;
    ev_async records;
    ev_timer tick;
    ev_timer pause;
    bool failed;
    struct error *err;
};

static void wake(void *context)
{
    struct worker *worker = context;
    ev_async_send(worker->loop, &worker->records);
}

static bool add_ring(struct worker *worker, const Ipc__Ring *ring, int fd)
{
    if (ring->kind == IPC__RING__KIND__SAMPLES || ring->kind == IPC__RING__KIND__SIDE_BAND) {
        struct ring_reader *reader = ring_reader_new(fd, ring->data_bytes, worker->err);
        if (reader)
            drain_add_ring(worker->drain, reader, ring->cpu,
                           ring->kind == IPC__RING__KIND__SIDE_BAND);
        return reader;
    }
    OWNED_FD map_fd = fd;
    if (ring->kind == IPC__RING__KIND__LIVE_CONTROL)
        return drain_add_live_control(worker->drain, map_fd, worker->err);
    struct live_ring *live = live_ring_new(map_fd, ring->data_bytes, worker->err);
    if (live)
        drain_add_live_ring(worker->drain, live);
    return live;
}

static bool start(struct worker *worker, const Ipc__Start *start, int stream_fd)
{
    worker->pipeline = pipeline_new(worker->loop, worker->broker, worker->drain, start, stream_fd);
    worker->tick.repeat = MAX(TICK_S, start->round_s + TICK_S / 4);
    ev_timer_again(worker->loop, &worker->tick);
    struct drain_habits habits = {!start->segment->series[0]->period,
                                  pipeline_traces(worker->pipeline)};
    return drain_start(worker->drain, habits, wake, worker, worker->err);
}

/* Takes the notices that set the recording up. Those that follow are the pipeline's. */
static bool set_up(struct worker *worker)
{
    while (!worker->pipeline) {
        int fd;
        OWNED_MESSAGE(Ipc__ToWorker) notice = broker_link_next_notice(worker->broker, &fd);
        if (!notice)
            break;
        if (!(notice->body_case == IPC__TO_WORKER__BODY_RING ? add_ring(worker, notice->ring, fd)
                                                             : start(worker, notice->start, fd)))
            return false;
    }
    return true;
}

static void work(struct worker *worker, bool must_tick)
{
    worker->failed = !set_up(worker);
    if (!worker->failed && worker->pipeline && pipeline_advance(worker->pipeline, must_tick))
        ev_timer_again(worker->loop, &worker->tick);
    worker->pause.repeat =
        worker->pipeline ? clock_seconds(pipeline_pause_ns(worker->pipeline)) : 0;
    ev_timer_again(worker->loop, &worker->pause);
    worker->failed = worker->failed || !broker_link_check(worker->broker, worker->err);
    if (worker->failed)
        ev_break(worker->loop, EVBREAK_ALL);
}

static void on_notice(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    work(watcher->data, false);
}

static void on_records(G_GNUC_UNUSED struct ev_loop *loop, ev_async *watcher,
                       G_GNUC_UNUSED int events)
{
    work(watcher->data, false);
}

static void on_tick(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    work(watcher->data, true);
}

static void on_pause_over(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                          G_GNUC_UNUSED int events)
{
    work(watcher->data, false);
}

bool worker_run(const char *limits, struct error *err)
{
    gauges_join(CHILD_FIRST_FD + 1);
    close(CHILD_FIRST_FD + 1);
    if (!sandbox_enter(limits, SANDBOX_NOTHING, err))
        return false;
    struct worker worker = {
        .loop = ev_loop_new(EVFLAG_NOENV | EVBACKEND_POLL),
        .broker = broker_link_new(CHILD_FIRST_FD, wake, &worker),
        .drain = drain_new(),
        .err = err,
    };
    ev_io_init(&worker.notices, on_notice, CHILD_FIRST_FD, EV_READ);
    ev_async_init(&worker.records, on_records);
    ev_timer_init(&worker.tick, on_tick, 0, TICK_S);
    ev_timer_init(&worker.pause, on_pause_over, 0, 0);
    worker.notices.data = worker.pause.data = worker.records.data = worker.tick.data = &worker;
    ev_io_start(worker.loop, &worker.notices);
    ev_async_start(worker.loop, &worker.records);
    ev_run(worker.loop, 0);

    pipeline_free(worker.pipeline);
    drain_free(worker.drain);
    broker_link_free(worker.broker);
    ev_loop_destroy(worker.loop);
    return !worker.failed;
}
