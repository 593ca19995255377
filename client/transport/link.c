#include "transport/link.h"

#include <errno.h>

#include "base/clock.h"

enum {
    /* pcd greets at once, unless systemd has to start it first. While it records it is never
     * silent for long. */
    HELLO_TIMEOUT_S = 20,
    SILENCE_TIMEOUT_S = 60,
    HEARTBEAT_S = 2,
};

struct link {
    struct carrier carrier;
    struct duplex *stream;
    bool is_plain_tcp;
    bool needs_heartbeats;
    bool is_patient; /* silence is expected, or someone else watches for it */
    bool is_greeted;
    uint64_t heard_ns;
    uint64_t beat_ns;
};

static struct link *link_new(struct carrier carrier)
{
    struct link *link = g_new0(struct link, 1);
    link->stream = duplex_new(carrier.fd, carrier.fd, MOVE(carrier.tls));
    carrier.fd = -1;
    link->carrier = carrier;
    return link;
}

struct link *link_open(const struct endpoint *endpoint, struct error *err)
{
    struct carrier carrier = NO_CARRIER;
    if (!carrier_open(&carrier, endpoint, err)) {
        carrier_close(&carrier);
        return NULL;
    }
    bool is_plain_tcp = carrier.token && !carrier.tls;
    struct link *link = link_new(carrier);
    link->is_plain_tcp = is_plain_tcp;
    link->is_patient = link->needs_heartbeats = endpoint_has_agent(endpoint);
    return link;
}

struct link *link_to_child(int fd, pid_t child)
{
    struct link *link = link_new((struct carrier){.fd = fd, .child = child, .complaints = -1});
    link->is_patient = true;
    return link;
}

void link_free(struct link *link)
{
    if (!link)
        return;
    duplex_free(link->stream);
    carrier_close(&link->carrier);
    g_free(link);
}

const struct carrier *link_carrier(const struct link *link)
{
    return &link->carrier;
}

/* A failure shows when the answer is read, where pcd may also have said why. */
void link_send(struct link *link, const Pcd__ClientFrame *frame)
{
    frame_append(duplex_unsent(link->stream), &frame->base);
    if (!duplex_flush(link->stream))
        g_byte_array_set_size(duplex_unsent(link->stream), 0);
}

void link_request(struct link *link, const Pcd__ClientFrame *request, int pidfd)
{
    Pcd__Hello hello = PCD__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.software = "pcctl " PCD_VERSION;
    hello.token = link->carrier.token ? link->carrier.token : hello.token;
    /* As a field, the wish for code would be refused by a daemon that is too old for it. */
    Pcd__ClientFrame plain = *request;
    Pcd__RecordRequest record;
    char *wishes[] = {WIRE_WISH_FOR_CODE};
    if (request->body_case == PCD__CLIENT_FRAME__BODY_RECORD && request->record->code) {
        record = *request->record;
        record.code = false;
        plain.record = &record;
        hello.features = wishes;
        hello.n_features = COUNT_OF(wishes);
    }
    Pcd__ClientFrame greeting =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_HELLO, hello, &hello);
    frame_append(duplex_unsent(link->stream), &greeting.base);
    duplex_attach_fd(link->stream, link->carrier.token ? -1 : pidfd);
    link_send(link, &plain);
    link->is_patient |=
        request->body_case == PCD__CLIENT_FRAME__BODY_RECORD && request->record->wait;
    link->heard_ns = link->beat_ns = clock_now_ns();
}

void link_stop(struct link *link)
{
    Pcd__Stop stop = PCD__STOP__INIT;
    link_send(link, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_STOP,
                                                 stop, &stop));
}

void link_keep_alive(struct link *link)
{
    uint64_t now_ns = clock_now_ns();
    if (link->needs_heartbeats && now_ns - link->beat_ns > HEARTBEAT_S * NS_PER_S) {
        link->beat_ns = now_ns;
        Pcd__Heartbeat beat = PCD__HEARTBEAT__INIT;
        link_send(link,
                  &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_HEARTBEAT,
                                               heartbeat, &beat));
    }
}

struct pollfd link_poll(const struct link *link)
{
    return (struct pollfd){
        .fd = duplex_read_fd(link->stream),
        .events = (short)(POLLIN | (duplex_wants_to_write(link->stream) ? POLLOUT : 0))};
}

static const char *hint_for_a_stranger(const struct link *link)
{
    return link->is_plain_tcp ? "if that pcd listens with TLS, use tcp://"
                              : "check that --host or PCD_HOST names a pcd";
}

static bool makes_no_sense(const struct link *link, struct error *err)
{
    error_hint(err, "%s", hint_for_a_stranger(link));
    return error_prefix(err, "pcd's answer makes no sense");
}

static bool check_frame(struct link *link, const Pcd__Frame *frame, struct error *err)
{
    if (frame->body_case == PCD__FRAME__BODY_ERROR) {
        wire_error_unpack(frame->error, err);
        return err->kind == ERROR_DENIED && link->carrier.socket_errno == EACCES &&
               error_hint(err,
                          "run pcctl with sudo, or join group pcd to use the pcd that is running");
    }
    if (link->is_greeted)
        return true;
    link->is_greeted = true;
    if (frame->body_case == PCD__FRAME__BODY_HELLO)
        return wire_check_version(frame->hello, "pcd", err);
    error_set(err, ERROR_MALFORMED, 0, NULL, "it does not begin with a hello");
    return makes_no_sense(link, err);
}

static enum link_status lost(const struct link *link, struct error *err)
{
    g_autofree char *complaint = carrier_complaint(&link->carrier);
    const char *hint =
        link->is_greeted     ? "pcd's log may say why, unless the network failed"
        : link->carrier.hint ? link->carrier.hint
        : complaint ? "`pcctl agent` must be able to run there; --sudo needs sudo with no password"
                    : hint_for_a_stranger(link);
    error_set(err, ERROR_CLOSED, 0, hint, "pcd closed the connection before it had finished%s%s",
              complaint ? ": " : "", complaint ? complaint : "");
    return LINK_FAILED;
}

static enum link_status keep_time(struct link *link, struct error *err)
{
    uint64_t now_ns = clock_now_ns();
    link_keep_alive(link);
    unsigned timeout_s = link->is_greeted || link->is_patient ? SILENCE_TIMEOUT_S : HELLO_TIMEOUT_S;
    if ((link->is_patient && link->is_greeted) || now_ns - link->heard_ns < timeout_s * NS_PER_S)
        return LINK_WAITING;
    error_set(err, ERROR_TIMEOUT, 0,
              link->is_greeted ? "pcd's log may say why" : hint_for_a_stranger(link),
              "pcd has been silent for %u s", timeout_s);
    return LINK_FAILED;
}

enum link_status link_next(struct link *link, Pcd__Frame **frame, struct frame *raw,
                           struct error *err)
{
    enum frame_status status = duplex_next(link->stream, raw, err);
    if (status == FRAME_INCOMPLETE) {
        if (!duplex_flush(link->stream))
            g_byte_array_set_size(duplex_unsent(link->stream), 0);
        if (!duplex_read(link->stream))
            return lost(link, err);
        status = duplex_next(link->stream, raw, err);
    }
    if (status != FRAME_INCOMPLETE)
        link->heard_ns = clock_now_ns();
    enum link_status timing = keep_time(link, err);
    if (status == FRAME_INCOMPLETE)
        return timing;
    *frame = status == FRAME_READY
                 ? message_unpack(&pcd__frame__descriptor, raw->bytes, raw->size, err)
                 : NULL;
    return (*frame ? check_frame(link, *frame, err) : makes_no_sense(link, err)) ? LINK_FRAME
                                                                                 : LINK_FAILED;
}
