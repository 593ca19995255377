#include "recorder/recorder.h"

#include <sys/stat.h>

#include "base/text.h"
#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/sandbox.h"
#include "recorder/feed.h"
#include "recorder/triggers.h"

enum {
    SERVER_FD = CHILD_FIRST_FD,
    GAUGES_FD,
    STORE_FD,
};

enum {
    MAX_BURSTS = 4, /* a host on which everything spikes can least afford more */
    LONGEST_PAUSE_S = 30,
    LAST_WAIT_S = 2,
};

/* What a worker learns of runtimes and files is never forgotten, so it is replaced now and then. */
#define RENEWAL_NS (NS_PER_S * 24 * 3600)

struct recorder {
    struct ev_loop *loop;
    const Ipc__Recorder *settings;
    struct store *store;
    struct triggers *triggers;
    /* A recording that is due for renewal goes on until the next one is sampling. */
    struct feed *current;
    struct feed *retiring;
    bool is_armed;
    uint64_t renewal_ns;
    uint64_t pause_s;
    uint64_t retry_ns;
    GHashTable *bursts;    /* each feed's container ID */
    unsigned seconds_left; /* 0 until it is told to end */
};

static struct feed *ask(struct recorder *r, Pcd__RecordRequest request, Pcd__Selector *selector,
                        const char *note, struct feed_callbacks callbacks, struct error *err)
{
    request.targets = &selector;
    request.n_targets = 1;
    /* It leaves the hardware's counters to others, and samples at any two rates add up. */
    request.event = "cpu-clock";
    request.labels = true;
    return feed_new(r->loop, SERVER_FD, &request, tape_new(r->store, note), callbacks, err);
}

static void leave_if_done(const struct recorder *r)
{
    if (r->seconds_left && !r->current && !r->retiring && !g_hash_table_size(r->bursts))
        ev_break(r->loop, EVBREAK_ALL);
}

/* ---- Bursts ---- */

static void hear_burst(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct feed *feed,
                       G_GNUC_UNUSED const Pcd__Frame *frame)
{
}

/* The server has logged any failure. */
static void on_burst_end(void *context, struct feed *feed,
                         G_GNUC_UNUSED const struct error *failure)
{
    struct recorder *r = context;
    g_hash_table_remove(r->bursts, feed);
    leave_if_done(r);
}

static gboolean is_of(G_GNUC_UNUSED void *feed, void *its_id, void *id)
{
    return g_str_equal(its_id, id);
}

static bool fire(void *context, const Ipc__Trigger *trigger, const Pcd__Container *container,
                 const char *reason)
{
    struct recorder *r = context;
    if (r->seconds_left || g_hash_table_size(r->bursts) == MAX_BURSTS ||
        g_hash_table_find(r->bursts, is_of, container->id))
        return false;
    Pcd__Selector selector = PCD__SELECTOR__INIT;
    selector.kind = PCD__SELECTOR__KIND__CONTAINER;
    selector.text = container->id;
    Pcd__RecordRequest request = PCD__RECORD_REQUEST__INIT;
    request.frequency_hz = (uint32_t)trigger->frequency_hz;
    request.duration_ns = trigger->duration_ns;
    request.segment_ns = store_segment_ns(r->store);
    g_autofree char *story =
        g_strdup_printf("trigger \"%s\" fired at %s, and sampled %s at %u Hz: %s", trigger->name,
                        store_time((int64_t)clock_read_ns(CLOCK_REALTIME)).text, container->name,
                        request.frequency_hz, reason);
    g_autofree char *note = text_printable(story);
    struct error err;
    struct feed *feed = ask(r, request, &selector, note,
                            (struct feed_callbacks){hear_burst, on_burst_end, r}, &err);
    if (!feed)
        return false;
    g_hash_table_insert(r->bursts, feed, g_strdup(container->id));
    gauge_add(GAUGE_TRIGGERS_FIRED, 1);
    fprintf(stderr, "pcd-recorder: %s\n", note);
    return true;
}

/* ---- The standing recording ---- */

static void hear(void *context, struct feed *feed, const Pcd__Frame *frame)
{
    struct recorder *r = context;
    if (feed != r->current)
        return;
    triggers_hear(r->triggers, frame, clock_now_ns());
    if (frame->body_case == PCD__FRAME__BODY_ARMED) {
        r->is_armed = true;
        r->renewal_ns = clock_now_ns() + RENEWAL_NS;
        feed_stop(r->retiring);
    } else if (frame->body_case == PCD__FRAME__BODY_SEGMENT && frame->segment->index) {
        r->pause_s = 0;
    } else if (frame->body_case == PCD__FRAME__BODY_WARNING &&
               g_strv_contains((const char *[]){"engine_lost", "cpu_came_online", NULL},
                               frame->warning->code)) {
        r->renewal_ns = 0;
    } else if (frame->body_case == PCD__FRAME__BODY_BATCH) {
        gauge_set(GAUGE_RECORDER_CONTAINERS, triggers_n_targets(r->triggers));
    }
}

static void try_later(struct recorder *r, const struct error *failure)
{
    if (failure && !r->pause_s) {
        struct error err = *failure;
        error_prefix(&err, "cannot record, and will keep trying");
        error_print(&err, "pcd-recorder");
    }
    r->retry_ns = clock_now_ns() + r->pause_s * NS_PER_S;
    r->pause_s = CLAMP(2 * r->pause_s, 1, LONGEST_PAUSE_S);
    gauge_set(GAUGE_RECORDER_CONTAINERS, 0);
}

static void on_end(void *context, struct feed *feed, const struct error *failure)
{
    struct recorder *r = context;
    if (feed == r->current)
        try_later(r, r->seconds_left ? NULL : failure);
    feed_free(feed == r->current ? MOVE(r->current) : MOVE(r->retiring));
    leave_if_done(r);
}

static void keep_recording(struct recorder *r)
{
    if (r->current && r->is_armed && clock_now_ns() >= r->renewal_ns && !r->retiring)
        r->retiring = MOVE(r->current);
    if (r->current || clock_now_ns() < r->retry_ns)
        return;
    Pcd__Selector all = PCD__SELECTOR__INIT; /* within the scope that the server gives us */
    all.kind = PCD__SELECTOR__KIND__ALL;
    Pcd__RecordRequest request = PCD__RECORD_REQUEST__INIT;
    request.standing = true;
    request.frequency_hz = (uint32_t)r->settings->frequency_hz;
    request.segment_ns = store_segment_ns(r->store);
    triggers_forget_targets(r->triggers);
    r->is_armed = false;
    struct error err;
    r->current = ask(r, request, &all, NULL, (struct feed_callbacks){hear, on_end, r}, &err);
    if (!r->current)
        try_later(r, &err);
}

static void on_second(struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    struct recorder *r = watcher->data;
    store_tend(r->store);
    if (!r->seconds_left)
        keep_recording(r);
    else if (!--r->seconds_left)
        ev_break(loop, EVBREAK_ALL);
}

static void stop_burst(void *feed, G_GNUC_UNUSED void *id, G_GNUC_UNUSED void *context)
{
    feed_stop(feed);
}

static void on_told_to_end(G_GNUC_UNUSED struct ev_loop *loop, ev_signal *watcher,
                           G_GNUC_UNUSED int events)
{
    struct recorder *r = watcher->data;
    r->seconds_left = LAST_WAIT_S;
    feed_stop(r->current);
    feed_stop(r->retiring);
    g_hash_table_foreach(r->bursts, stop_burst, NULL);
    leave_if_done(r);
}

static void on_server_gone(struct ev_loop *loop, G_GNUC_UNUSED ev_io *watcher,
                           G_GNUC_UNUSED int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static void run(struct recorder *r)
{
    ev_timer second = {.data = r};
    ev_signal told = {.data = r};
    ev_io server;
    ev_timer_init(&second, on_second, 0, 1);
    ev_signal_init(&told, on_told_to_end, SIGTERM);
    ev_io_init(&server, on_server_gone, SERVER_FD, EV_READ);
    ev_timer_start(r->loop, &second);
    ev_signal_start(r->loop, &told);
    ev_io_start(r->loop, &server);
    ev_run(r->loop, 0);
    ev_signal_stop(r->loop, &told);
}

bool recorder_run(const char *limits, struct error *err)
{
    gauges_join(GAUGES_FD);
    close(GAUGES_FD);
    umask(022); /* the folder shuts others out, and pcd's user may be another after an upgrade */
    OWNED_MESSAGE(Ipc__Recorder) settings =
        sandbox_enter(limits, SANDBOX_READS_FILES | SANDBOX_KEEPS_FILES, err)
            ? channel_receive(SERVER_FD, &ipc__recorder__descriptor, NULL, 0, CHANNEL_FOREVER, err)
            : NULL;
    if (!settings)
        return false;
    OWNED(store) store = store_new(STORE_FD, settings);
    g_autoptr(GHashTable) bursts =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)feed_free, g_free);
    struct recorder r = {ev_loop_new(EVFLAG_NOENV | EVBACKEND_POLL), settings, store,
                         .bursts = bursts};
    OWNED(triggers) triggers = r.triggers = triggers_new(settings, fire, &r);
    run(&r);
    feed_free(r.current);
    feed_free(r.retiring);
    g_hash_table_remove_all(bursts);
    ev_loop_destroy(r.loop);
    gauge_set(GAUGE_RECORDER_CONTAINERS, 0);
    return true;
}
