#include "server/connection.h"

#include <malloc.h>
#include <string.h>

#include "base/clock.h"
#include "ipc/bounds.h"
#include "ipc/gauges.h"
#include "ipc/request.h"
#include "server/audit.h"
#include "server/job.h"

/* Past this the server stops reading the worker, which then drops samples and counts them. */
enum {
    MAX_UNSENT_BYTES = 256 << 10
};

#define PROTOCOL_HINT "pcd.proto describes the protocol; pcctl speaks it"

struct connection {
    struct connection_pool *pool;
    struct peer *peer;
    GByteArray *unsent; /* the peer's */
    Ipc__Grant *grant;  /* from its hello on */
    enum {
        AWAITING_HELLO,
        AWAITING_REQUEST,
        RELAYING,
        CLOSING,
    } state;
    struct job *job;
    bool recording;
    bool recalling; /* which counts against the same limits */
    bool wants_code;
    char *request; /* for the log */
    uint64_t started_ns;
    ev_io readable;
    ev_io writable;
    ev_io stream;
    ev_timer deadline;
    ev_timer check;
};

static const Ipc__Limits *limits_of(const struct connection *c)
{
    return policy_config(c->pool->policy)->limits;
}

static void log_request(const struct connection *c, const char *outcome)
{
    if (!c->pool->private)
        audit_log(c->pool->policy, c->peer, c->request ? c->request : "no request", outcome,
                  clock_now_ns() - c->started_ns);
}

static void end_job(struct connection *c)
{
    ev_io_stop(c->pool->loop, &c->stream);
    ev_timer_stop(c->pool->loop, &c->check);
    job_free(MOVE(c->job));
    gauge_add(GAUGE_RECORDINGS, -(int64_t)c->recording);
    c->recording = c->recalling = false;
    c->state = CLOSING;
}

void connection_free(void *connection)
{
    struct connection *c = connection;
    if (c->job)
        log_request(c, job_is_answered(c->job) ? "done" : "abandoned");
    end_job(c);
    ev_io_stop(c->pool->loop, &c->readable);
    ev_io_stop(c->pool->loop, &c->writable);
    ev_timer_stop(c->pool->loop, &c->deadline);
    peer_free(c->peer);
    message_free(c->grant);
    g_free(c->request);
    g_free(c);
}

static void drop(struct connection *c)
{
    struct connection_pool *pool = c->pool;
    g_hash_table_remove(pool->connections, c);
    if (pool->private)
        ev_break(pool->loop, EVBREAK_ALL);
    else if (!g_hash_table_size(pool->connections))
        malloc_trim(0); /* or a rush of clients would be paid for ever after */
}

static void fail(struct connection *c, const struct error *err)
{
    OWNED_MESSAGE(Pcd__Error) error = wire_error_pack(err);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, error);
    frame_append(c->unsent, &frame.base);
    log_request(c, err->cause);
    gauge_add(GAUGE_REQUESTS_FAILED, 1);
    end_job(c);
}

static void watch(struct ev_loop *loop, ev_io *watcher, bool wanted)
{
    if (wanted)
        ev_io_start(loop, watcher);
    else
        ev_io_stop(loop, watcher);
}

/* Every callback ends here, since this may free the connection. */
static void flush(struct connection *c)
{
    if (!duplex_flush(c->peer->stream) || (c->state == CLOSING && !c->unsent->len)) {
        drop(c);
        return;
    }
    watch(c->pool->loop, &c->readable,
          c->state != CLOSING || !duplex_wants_to_write(c->peer->stream));
    watch(c->pool->loop, &c->writable, duplex_wants_to_write(c->peer->stream));
    watch(c->pool->loop, &c->stream, c->job && c->unsent->len < MAX_UNSENT_BYTES);
}

/* Callers that have proved nothing cannot take the last quarter of a limit from the rest. */
static uint64_t share_of(uint64_t limit, bool is_stranger)
{
    return is_stranger ? limit - limit / 4 : limit;
}

static bool may_record(const struct connection *c, struct error *err)
{
    unsigned in_all = 0;
    unsigned by_caller = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, c->pool->connections);
    for (struct connection *other; g_hash_table_iter_next(&each, (void **)&other, NULL);) {
        bool counts = other->recording || other->recalling;
        in_all += counts;
        by_caller += counts && other->peer->is_self == c->peer->is_self &&
                     !strcmp(other->peer->caller, c->peer->caller);
    }
    if (in_all < share_of(limits_of(c)->recordings, c->peer->is_self) &&
        by_caller < limits_of(c)->recordings_per_caller)
        return true;
    const char *hint = "try again when one has ended";
    return c->peer->is_self
               ? error_set(err, ERROR_LIMIT, 0, hint, "pcd is at its limit of recordings")
               : error_set(err, ERROR_LIMIT, 0, hint,
                           "pcd is at its limit of recordings: %u are running, %u of them yours",
                           in_all, by_caller);
}

static bool start_job(struct connection *c, Ipc__Order *order, struct error *err)
{
    order->grant = c->grant;
    c->job =
        job_new(c->pool->supervisor, order, c->peer->pidfd, duplex_passed_fd(c->peer->stream), err);
    if (!c->job)
        return false;
    c->state = RELAYING;
    c->recording = order->body_case == IPC__ORDER__BODY_RECORD;
    c->recalling = order->body_case == IPC__ORDER__BODY_RECALL;
    gauge_add(GAUGE_RECORDINGS, c->recording);
    gauge_add(GAUGE_RECORDINGS_BEGUN, c->recording);
    ev_timer_stop(c->pool->loop, &c->deadline);
    ev_io_set(&c->stream, job_stream_fd(c->job), EV_READ);
    c->check.repeat = clock_seconds(c->grant->limits->stall_ns) / LIMIT_STALL_CHECKS;
    if (c->recording)
        ev_timer_again(c->pool->loop, &c->check);
    return true;
}

static bool handle_hello(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    c->state = AWAITING_REQUEST;
    if (!wire_check_version(frame->hello, "the client", err))
        return false;
    c->wants_code = wire_has_feature(frame->hello, WIRE_WISH_FOR_CODE);
    g_autofree char *token_name = NULL;
    c->grant = policy_grant(c->pool->policy, c->peer->listener,
                            c->peer->needs_token ? frame->hello->token : NULL, &token_name, err);
    if (!c->grant)
        return false;
    c->grant->peer_pid = (uint32_t)c->peer->pid;
    c->grant->doubted_socket = c->peer->doubted_socket;
    if (token_name) {
        g_free(c->peer->caller);
        c->peer->caller = g_strconcat("token ", token_name, NULL);
    }
    return true;
}

static bool handle_list(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    c->request = g_strdup("list");
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_LIST, list, frame->list);
    return request_check_empty(&frame->list->base, err) && start_job(c, &order, err);
}

static bool handle_doctor(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    c->request = g_strdup("doctor");
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_DOCTOR, doctor, frame->doctor);
    return request_check_empty(&frame->doctor->base, err) && start_job(c, &order, err);
}

static bool handle_record(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    if (!request_check_record(frame->record, err))
        return false;
    frame->record->code |= c->wants_code;
    c->request = audit_describe(frame->record);
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_RECORD, record, frame->record);
    if (!may_record(c, err) || !start_job(c, &order, err))
        return false;
    log_request(c, "started");
    return true;
}

static bool handle_recall(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    if (!request_check_recall(frame->recall, err))
        return false;
    c->request = audit_describe_recall(frame->recall);
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_RECALL, recall, frame->recall);
    return may_record(c, err) && start_job(c, &order, err);
}

static bool handle_stop(struct connection *c, G_GNUC_UNUSED const Pcd__ClientFrame *frame,
                        G_GNUC_UNUSED struct error *err)
{
    job_pass_on(c->job, &(Ipc__Order)WITH_BODY(ipc__order, IPC__ORDER__BODY_STOP, stop,
                                               &(Pcd__Stop)PCD__STOP__INIT));
    return true;
}

static bool handle_adopt(struct connection *c, const Pcd__ClientFrame *frame,
                         G_GNUC_UNUSED struct error *err)
{
    Pcd__Adopt adopt = PCD__ADOPT__INIT;
    adopt.pid = frame->adopt->pid;
    job_pass_on(c->job, &(Ipc__Order)WITH_BODY(ipc__order, IPC__ORDER__BODY_ADOPT, adopt, &adopt));
    return true;
}

static const struct route {
    unsigned in_state;
    bool (*handle)(struct connection *c, const Pcd__ClientFrame *frame, struct error *err);
} routes[] = {
    [PCD__CLIENT_FRAME__BODY_HELLO] = {AWAITING_HELLO, handle_hello},
    [PCD__CLIENT_FRAME__BODY_LIST] = {AWAITING_REQUEST, handle_list},
    [PCD__CLIENT_FRAME__BODY_RECORD] = {AWAITING_REQUEST, handle_record},
    [PCD__CLIENT_FRAME__BODY_STOP] = {RELAYING, handle_stop},
    [PCD__CLIENT_FRAME__BODY_ADOPT] = {RELAYING, handle_adopt},
    [PCD__CLIENT_FRAME__BODY_DOCTOR] = {AWAITING_REQUEST, handle_doctor},
    [PCD__CLIENT_FRAME__BODY_RECALL] = {AWAITING_REQUEST, handle_recall},
};

static bool handle_frame(struct connection *c, struct frame bytes, struct error *err)
{
    OWNED_MESSAGE(Pcd__ClientFrame) frame =
        message_unpack(&pcd__client_frame__descriptor, bytes.bytes, bytes.size, err);
    if (!frame)
        return error_hint(err, PROTOCOL_HINT);
    size_t type = frame->body_case;
    if (type >= COUNT_OF(routes) || !routes[type].handle)
        return error_set(err, ERROR_UNSUPPORTED, 0, "pcd may be older than its client: upgrade it",
                         "this pcd does not serve that kind of frame");
    if (routes[type].in_state != c->state)
        return error_set(err, ERROR_MALFORMED, 0, "send a hello, one request, and then only a stop",
                         "a frame came out of turn");
    return routes[type].handle(c, frame, err);
}

static bool handle_frames(struct connection *c, struct error *err)
{
    struct frame frame;
    enum frame_status status;
    while ((status = duplex_next(c->peer->stream, &frame, err)) == FRAME_READY)
        if (!handle_frame(c, frame, err))
            return false;
    return status == FRAME_INCOMPLETE || error_hint(err, PROTOCOL_HINT);
}

static void on_readable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    if (!duplex_read(c->peer->stream)) {
        drop(c);
        return;
    }
    struct error err;
    if (c->state != CLOSING && !handle_frames(c, &err))
        fail(c, &err);
    flush(c);
}

static void on_writable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    flush(watcher->data);
}

static void on_stream(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    struct error err;
    enum job_status status = job_relay(c->job, c->unsent, &err);
    if (status == JOB_FAILED) {
        fail(c, &err);
    } else if (status == JOB_DONE) {
        log_request(c, "done");
        end_job(c);
    }
    flush(c);
}

static void on_check(struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    struct error err;
    ev_timer_again(loop, watcher); /* or checks that are overdue would come all at once */
    if (!job_check(c->job, ev_is_active(&c->stream), &err))
        fail(c, &err);
    flush(c);
}

/* Without waiting for the client to listen, or for TLS to get that far. */
static void turn_away(struct connection *c, const struct error *err)
{
    fail(c, err);
    duplex_flush(c->peer->stream);
    drop(c);
}

static void on_deadline(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                        G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    struct error err;
    error_set(&err, ERROR_TIMEOUT, 0, PROTOCOL_HINT, "no request came within %g s",
              clock_seconds(limits_of(c)->handshake_ns));
    turn_away(c, &err);
}

static void greet(struct connection *c)
{
    static const char *const features[] = {"list",  "record",   "capture-copy", "command",
                                           "wait",  "count",    "vitals",       "doctor",
                                           "modes", "standing", "recall"};
    Pcd__Hello hello = PCD__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.software = "pcd " PCD_VERSION;
    hello.features = (char **)features;
    hello.n_features = COUNT_OF(features);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_HELLO, hello, &hello);
    frame_append(c->unsent, &frame.base);
}

void connection_start(struct connection_pool *pool, struct peer *peer, const struct error *refusal)
{
    struct connection *c = g_new0(struct connection, 1);
    c->pool = pool;
    c->peer = peer;
    c->unsent = duplex_unsent(peer->stream);
    c->started_ns = clock_now_ns();
    duplex_limit(peer->stream, limits_of(c)->frame_bytes);
    ev_io_init(&c->readable, on_readable, duplex_read_fd(peer->stream), EV_READ);
    ev_io_init(&c->writable, on_writable, duplex_write_fd(peer->stream), EV_WRITE);
    ev_init(&c->stream, on_stream);
    ev_init(&c->check, on_check);
    ev_timer_init(&c->deadline, on_deadline, clock_seconds(limits_of(c)->handshake_ns), 0);
    c->readable.data = c->writable.data = c->stream.data = c->deadline.data = c->check.data = c;
    ev_timer_start(pool->loop, &c->deadline);
    g_hash_table_add(pool->connections, c);

    greet(c);
    struct error err;
    if (g_hash_table_size(pool->connections) >
        share_of(limits_of(c)->connections, peer->is_self || peer->needs_token)) {
        error_set(&err, ERROR_LIMIT, 0, "try again shortly",
                  "pcd is at its limit of %u connections", (unsigned)limits_of(c)->connections);
        refusal = &err;
    }
    if (refusal)
        turn_away(c, refusal);
    else
        flush(c);
}
