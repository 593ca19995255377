#include "worker/modes/tracing.h"

#include <errno.h>

#include "base/clock.h"
#include "worker/modes/blocks.h"
#include "worker/modes/calls.h"
#include "worker/modes/goroutines.h"
#include "worker/modes/muster.h"
#include "worker/modes/pages.h"
#include "worker/modes/prober.h"

#define CALM_LOOK_NS (250 * NS_PER_MS)
#define CLOSE_LOOK_NS (50 * NS_PER_MS)
/* A look reports on each thread far more often than this. */
#define SILENCE_NS (10 * NS_PER_S)

enum {
    /* A look visits every task of the host. The pause is at least so many times its cost. */
    PAUSE_OVER_COST = 50,
    UNEVEN_STEPS = 101,
    THREADS_AT_ONCE = 16,
};

/* Each part is NULL unless the mode has it. */
struct tracing {
    struct desk *desk;
    struct live_trace_control *control;
    struct parties *parties;
    struct waits *waits;
    struct muster *muster;
    struct calls *calls;
    struct goroutines *goroutines;
    struct estates *estates;
    struct pages *pages;
    struct prober *prober;

    uint64_t due_ns;  /* 0 until it is armed */
    uint64_t seen_ns; /* the time of the last record */
    uint64_t end_ns;
    uint64_t running_told_ns[LIVE_RUNNING_LEVELS];
};

static void put_plainly(void *desk, const struct entry *entry, G_GNUC_UNUSED uint64_t owner)
{
    desk_put(desk, entry);
}

struct tracing *tracing_new(struct desk *desk)
{
    enum mode_kind kind = desk->mode->kind;
    struct tracing *t = g_new0(struct tracing, 1);
    t->desk = desk;
    t->control = &drain_live_control(desk->drain)->trace;
    t->end_ns = UINT64_MAX;
    t->parties = desk->mode->follows_waits ? parties_new(desk) : NULL;
    t->muster = kind == MODE_STACKS ? muster_new(desk, t->parties) : NULL;
    t->calls = kind == MODE_LATENCY ? calls_new(desk) : NULL;
    if (mode_measures_time(desk->mode))
        t->waits = waits_new(desk, t->parties,
                             t->calls ? calls_callbacks(t->calls)
                                      : (struct waits_callbacks){NULL, put_plainly, desk});
    t->goroutines = kind == MODE_WALL || kind == MODE_STACKS ? goroutines_new(desk) : NULL;
    if (!desk->mode->follows_waits)
        t->estates = estates_new(kind == MODE_MEMORY ? pages_free_item : blocks_free_item);
    t->pages = kind == MODE_MEMORY ? pages_new(desk, t->estates) : NULL;
    t->prober = desk->mode->uses_probes ? prober_new(desk) : NULL;
    return t;
}

void tracing_free(struct tracing *t)
{
    if (!t)
        return;
    prober_free(t->prober);
    pages_free(t->pages);
    if (t->estates)
        estates_free(t->estates);
    goroutines_free(t->goroutines);
    waits_free(t->waits);
    calls_free(t->calls);
    muster_free(t->muster);
    parties_free(t->parties);
    g_free(t);
}

void tracing_meet(struct tracing *t, uint32_t pid)
{
    if (t->prober)
        prober_meet(t->prober, pid);
}

void tracing_note_death(struct tracing *t)
{
    if (t->estates)
        estates_note_death(t->estates, clock_now_ns());
}

bool tracing_hear(struct tracing *t, const Pcd__Frame *frame)
{
    if (frame->body_case == PCD__FRAME__BODY_WARNING &&
        g_str_equal(frame->warning->code, "out_of_memory"))
        tracing_note_death(t);
    if (frame->body_case != PCD__FRAME__BODY_ARMED)
        return true;
    t->due_ns = clock_now_ns();
    return !t->prober || prober_begin(t->prober);
}

static void take_sign(struct tracing *t, const struct sign *sign)
{
    uint32_t kind = sign->trace.kind;
    if (t->pages)
        pages_take(t->pages, sign);
    else if (t->estates)
        blocks_take(t->desk, t->estates, sign);
    else if (t->muster)
        muster_take(t->muster, sign);
    else if (t->calls && (!kind || kind == LIVE_TRACE_ENTRY || kind == LIVE_TRACE_EXIT))
        calls_take(t->calls, sign);
    else
        waits_take(t->waits, sign);
    if (t->goroutines && kind == LIVE_TRACE_WAITING)
        goroutines_meet(t->goroutines, sign);
}

void tracing_take(struct tracing *t, uint32_t target, const struct record *record)
{
    if (record->time_ns > t->end_ns)
        return;
    t->seen_ns = record->time_ns;
    if (record->kind != RECORD_SAMPLE && record->kind != RECORD_TRACE) {
        if (t->prober)
            prober_follow(t->prober, record);
        if (t->estates)
            estates_follow(t->estates, record);
        if (t->calls)
            calls_follow(t->calls, record);
        return;
    }
    struct sign sign = {record, process_table_thread(t->desk->processes, target, record), {0}};
    if (record->kind == RECORD_TRACE)
        memcpy(&sign.trace, record->trace.bytes, sizeof sign.trace);
    if (sign.trace.container_tid)
        sign.thread->container_tid = sign.trace.container_tid;
    if (sign.thread->tid)
        take_sign(t, &sign);
}

/* The reading runs the BPF program, which fills the rings. */
static void look_at_threads(struct tracing *t)
{
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__LOOK;
    struct error err;
    OWNED_FD fd = broker_link_open(t->desk->broker, &query, &err);
    if (fd < 0)
        desk_warn(t->desk, "missed_threads", err.hint, "threads that never woke may be missing: %s",
                  err.cause);
    char marks[THREADS_AT_ONCE];
    for (ssize_t size; fd >= 0 && (size = read(fd, marks, sizeof marks));) {
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            break;
        drain_fetch(t->desk->drain);
    }
}

bool tracing_look(struct tracing *t)
{
    uint64_t now_ns = clock_now_ns();
    if (!t->due_ns || now_ns < t->due_ns)
        return false;
    if (t->prober)
        prober_look(t->prober);
    uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (t->parties)
        look_at_threads(t);
    if (t->goroutines)
        goroutines_look(t->goroutines, now_ns);
    if (t->pages)
        pages_look(t->pages, now_ns);
    if (t->waits)
        waits_sweep(t->waits, clock_since(SILENCE_NS, t->seen_ns));
    if (t->estates)
        estates_sweep(t->estates, now_ns);
    uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    /* While stacks are rationed, the looks find the long waits that went without one. */
    bool is_close = !t->waits || t->prober || now_ns - t->desk->start->origin_ns < CALM_LOOK_NS ||
                    clock_since(t->control->paced_ns, now_ns) < NS_PER_S ||
                    (t->goroutines && goroutines_are_known(t->goroutines));
    uint64_t pause_ns =
        CLAMP(PAUSE_OVER_COST * cost_ns, is_close ? CLOSE_LOOK_NS : CALM_LOOK_NS, NS_PER_S);
    /* At an even pace, they could miss the same part of a target's cycle every time. */
    uint64_t spread_ns = pause_ns / 2;
    t->due_ns =
        now_ns + pause_ns - spread_ns / 2 + spread_ns * (now_ns % UNEVEN_STEPS) / UNEVEN_STEPS;
    return true;
}

uint64_t tracing_pause_ns(const struct tracing *t)
{
    return MAX(clock_since(clock_now_ns(), t->due_ns), t->due_ns ? NS_PER_MS : CALM_LOOK_NS);
}

void tracing_end(struct tracing *t, uint64_t end_ns)
{
    t->end_ns = t->control->closing_ns = end_ns;
    if (t->parties)
        look_at_threads(t);
}

static void put_concurrency(struct tracing *t, uint64_t now_ns)
{
    uint64_t running = t->control->running;
    uint64_t count = running & ((1 << LIVE_RUNNING_COUNT_BITS) - 1);
    uint64_t stamp = now_ns >> LIVE_RUNNING_TICK_LOG2 << LIVE_RUNNING_COUNT_BITS;
    int64_t open_ticks = (int64_t)(stamp - (running - count)) >> LIVE_RUNNING_COUNT_BITS;
    uint64_t open_ns = running ? (uint64_t)MAX(open_ticks, 0) << LIVE_RUNNING_TICK_LOG2
                               : clock_since(t->desk->start->origin_ns, now_ns);
    uint64_t spans_ns[LIVE_RUNNING_LEVELS];
    Pcd__Concurrency concurrency = PCD__CONCURRENCY__INIT;
    concurrency.running_ns = spans_ns;
    for (size_t i = 0; i < LIVE_RUNNING_LEVELS; i++) {
        uint64_t all_ns =
            t->control->running_ns[i] + (i == MIN(count, LIVE_RUNNING_LEVELS - 1) ? open_ns : 0);
        spans_ns[i] = clock_since(t->running_told_ns[i], all_ns);
        t->running_told_ns[i] += spans_ns[i];
        concurrency.n_running_ns = spans_ns[i] ? i + 1 : concurrency.n_running_ns;
    }
    outlet_put(t->desk->outlet, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_CONCURRENCY,
                                                       concurrency, &concurrency));
}

static void close_memory(struct tracing *t, bool is_last)
{
    if (is_last)
        estates_sweep(t->estates, UINT64_MAX);
    if (t->pages)
        pages_close(t->pages);
    else
        blocks_close(t->desk, t->estates);
}

void tracing_close_segment(struct tracing *t, bool is_last)
{
    t->desk->is_closing = true;
    if (t->desk->mode->kind == MODE_LOCKS)
        put_concurrency(t, MIN(clock_now_ns(), t->end_ns));
    if (t->estates && (is_last || t->desk->start->is_watched))
        close_memory(t, is_last);
    if (is_last && t->goroutines)
        goroutines_look(t->goroutines, t->end_ns);
    if (is_last && t->waits)
        waits_sweep(t->waits, UINT64_MAX);
    if (is_last && t->muster)
        muster_close(t->muster, t->end_ns);
    if (is_last && t->calls)
        calls_close(t->calls, t->end_ns);
    if (is_last && t->prober)
        prober_close(t->prober);
    t->desk->is_closing = false;
}
