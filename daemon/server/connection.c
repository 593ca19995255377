#include "server/connection.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ipc/bounds.h"
#include "ipc/request.h"
#include "server/job.h"

/* Past this the server stops reading the worker, which then drops samples and counts them. */
enum {
    MAX_UNSENT_BYTES = 256 << 10
};

#define PROTOCOL_HINT "pcd.proto describes the protocol; pcctl speaks it"

struct connection {
    struct connection_pool *pool;
    struct transport *transport;
    struct frame_reader *frames;
    GByteArray *unsent;
    enum {
        AWAITING_HELLO,
        AWAITING_REQUEST,
        RELAYING,
        CLOSING,
    } state;
    struct job *job;
    bool recording;
    char *request; /* for the log */
    uint64_t started_ns;
    ev_io readable;
    ev_io writable;
    ev_io stream;
    ev_timer deadline;
};

static void log_request(const struct connection *c, const char *outcome)
{
    if (c->pool->private)
        return;
    g_autofree char *line =
        g_strdup_printf("%s: %s: %s after %.1f s", transport_caller(c->transport),
                        c->request ? c->request : "no request", outcome,
                        clock_seconds(clock_now_ns() - c->started_ns));
    g_autofree char *printable = text_printable(line);
    fprintf(stderr, "pcd: %s\n", printable);
}

static char *describe(const Pcd__RecordRequest *request)
{
    GString *text = g_string_new("record");
    for (size_t i = 0; i < request->n_targets; i++) {
        const Pcd__Selector *selector = request->targets[i];
        const ProtobufCEnumValue *kind = protobuf_c_enum_descriptor_get_value(
            &pcd__selector__kind__descriptor, (int)selector->kind);
        g_autofree char *word = g_ascii_strdown(kind->name, -1);
        if (selector->pid)
            g_string_append_printf(text, " %s=%u", word, selector->pid);
        else
            g_string_append_printf(text, " %s%s%.200s", word, *selector->text ? "=" : "",
                                   selector->text);
    }
    return g_string_free(text, false);
}

static void end_job(struct connection *c)
{
    ev_io_stop(c->pool->loop, &c->stream);
    job_free(MOVE(c->job));
    c->recording = false;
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
    transport_free(c->transport);
    frame_reader_free(c->frames);
    g_byte_array_unref(c->unsent);
    g_free(c->request);
    g_free(c);
}

static void drop(struct connection *c)
{
    struct connection_pool *pool = c->pool;
    g_hash_table_remove(pool->connections, c);
    if (pool->private)
        ev_break(pool->loop, EVBREAK_ALL);
}

static void fail(struct connection *c, const struct error *err)
{
    OWNED_MESSAGE(Pcd__Error) error = wire_error_pack(err);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_ERROR, error, error);
    frame_append(c->unsent, &frame.base);
    log_request(c, err->cause);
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
    if (!transport_write(c->transport, c->unsent) || (c->state == CLOSING && !c->unsent->len)) {
        drop(c);
        return;
    }
    watch(c->pool->loop, &c->readable, c->state != CLOSING);
    watch(c->pool->loop, &c->writable, c->unsent->len);
    watch(c->pool->loop, &c->stream, c->job && c->unsent->len < MAX_UNSENT_BYTES);
}

static bool may_record(const struct connection *c, struct error *err)
{
    unsigned in_all = 0;
    unsigned by_caller = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, c->pool->connections);
    for (struct connection *other; g_hash_table_iter_next(&each, (void **)&other, NULL);) {
        in_all += other->recording;
        by_caller += other->recording &&
                     !strcmp(transport_caller(other->transport), transport_caller(c->transport));
    }
    if (in_all < LIMIT_RECORDINGS && by_caller < LIMIT_RECORDINGS_PER_CALLER)
        return true;
    return error_set(err, ERROR_LIMIT, 0, "try again when one has ended",
                     "pcd is at its limit of recordings: %u are running, %u of them yours", in_all,
                     by_caller);
}

static bool start_job(struct connection *c, const Ipc__Order *order, struct error *err)
{
    c->job = job_new(c->pool->supervisor, order, err);
    if (!c->job)
        return false;
    c->state = RELAYING;
    c->recording = order->body_case == IPC__ORDER__BODY_RECORD;
    ev_timer_stop(c->pool->loop, &c->deadline);
    ev_io_set(&c->stream, job_stream_fd(c->job), EV_READ);
    return true;
}

static bool handle_hello(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    c->state = AWAITING_REQUEST;
    return wire_check_version(frame->hello, "the client", err);
}

static bool handle_list(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    c->request = g_strdup("list");
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_LIST, list, frame->list);
    return request_check_list(frame->list, err) && start_job(c, &order, err);
}

static bool handle_record(struct connection *c, const Pcd__ClientFrame *frame, struct error *err)
{
    if (!request_check_record(frame->record, err))
        return false;
    c->request = describe(frame->record);
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_RECORD, record, frame->record);
    if (!may_record(c, err) || !start_job(c, &order, err))
        return false;
    log_request(c, "started");
    return true;
}

static bool handle_stop(struct connection *c, G_GNUC_UNUSED const Pcd__ClientFrame *frame,
                        G_GNUC_UNUSED struct error *err)
{
    job_stop(c->job);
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
    while ((status = frame_reader_next(c->frames, &frame, err)) == FRAME_READY)
        if (!handle_frame(c, frame, err))
            return false;
    return status == FRAME_INCOMPLETE || error_hint(err, PROTOCOL_HINT);
}

static void on_readable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    if (!transport_read(c->transport, c->frames)) {
        drop(c);
        return;
    }
    struct error err;
    if (!handle_frames(c, &err))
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

static void on_deadline(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                        G_GNUC_UNUSED int events)
{
    struct connection *c = watcher->data;
    struct error err;
    error_set(&err, ERROR_TIMEOUT, 0, PROTOCOL_HINT, "no request came within %d s",
              LIMIT_HANDSHAKE_S);
    fail(c, &err);
    transport_write(c->transport, c->unsent);
    drop(c);
}

static void greet(struct connection *c)
{
    static const char *const features[] = {"list", "record", "capture-copy"};
    Pcd__Hello hello = PCD__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.software = "pcd " PCD_VERSION;
    hello.features = (char **)features;
    hello.n_features = COUNT_OF(features);
    Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_HELLO, hello, &hello);
    g_byte_array_append(c->unsent, (const uint8_t *)WIRE_MAGIC, strlen(WIRE_MAGIC));
    frame_append(c->unsent, &frame.base);
}

void connection_start(struct connection_pool *pool, struct transport *transport)
{
    struct connection *c = g_new0(struct connection, 1);
    c->pool = pool;
    c->transport = transport;
    c->frames = frame_reader_new(WIRE_MAGIC);
    c->unsent = g_byte_array_new();
    c->started_ns = clock_now_ns();
    ev_io_init(&c->readable, on_readable, transport_read_fd(transport), EV_READ);
    ev_io_init(&c->writable, on_writable, transport_write_fd(transport), EV_WRITE);
    ev_init(&c->stream, on_stream);
    ev_timer_init(&c->deadline, on_deadline, LIMIT_HANDSHAKE_S, 0);
    c->readable.data = c->writable.data = c->stream.data = c->deadline.data = c;
    ev_timer_start(pool->loop, &c->deadline);
    g_hash_table_add(pool->connections, c);

    greet(c);
    if (g_hash_table_size(pool->connections) > LIMIT_CONNECTIONS) {
        struct error err;
        error_set(&err, ERROR_LIMIT, 0, "try again shortly",
                  "pcd is at its limit of %d connections", LIMIT_CONNECTIONS);
        fail(c, &err);
    }
    flush(c);
}
