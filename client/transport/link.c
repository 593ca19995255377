#include "transport/link.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/io.h"
#include "transport/private_daemon.h"

enum {
    CONNECT_TIMEOUT_S = 5,
    /* pcd greets at once, and while it records it is never silent for long. */
    HELLO_TIMEOUT_S = 5,
    SILENCE_TIMEOUT_S = 60,
};

struct link {
    int fd;
    struct private_daemon *daemon;
    struct frame_reader *frames;
    bool is_greeted;
};

static bool connect_to(struct link *link, const char *url, struct error *err)
{
    struct sockaddr_un address;
    if (!io_unix_address(url, &address, err))
        return false;
    link->fd = io_unix_connect(&address, CONNECT_TIMEOUT_S);
    if (link->fd >= 0)
        return true;
    bool is_denied = errno == EACCES;
    return error_set(err, is_denied ? ERROR_DENIED : ERROR_FAILED, errno,
                     is_denied
                         ? "run pcctl with sudo, or join group pcd"
                         : "start pcd there, or leave out --host and PCD_HOST to use a private one",
                     "cannot connect to pcd at %s", address.sun_path);
}

static bool connect_somewhere(struct link *link, const char *host, struct error *err)
{
    host = host ? host : g_getenv("PCD_HOST");
    if (host && *host)
        return connect_to(link, host, err);
    if (connect_to(link, WIRE_DEFAULT_ADDRESS, err))
        return true;
    link->daemon = private_daemon_new(&link->fd, err);
    return link->daemon;
}

/* A failure shows when the answer is read, where pcd may also have said why. */
static void send_frames(const struct link *link, const GByteArray *bytes)
{
    io_write_all(link->fd, bytes->data, bytes->len);
}

struct link *link_open(const char *host, const Pcd__ClientFrame *request, struct error *err)
{
    OWNED(link) link = g_new0(struct link, 1);
    link->fd = -1;
    link->frames = frame_reader_new(WIRE_MAGIC);
    if (!connect_somewhere(link, host, err))
        return NULL;

    Pcd__Hello hello = PCD__HELLO__INIT;
    hello.version = WIRE_VERSION;
    hello.software = "pcctl " PCD_VERSION;
    Pcd__ClientFrame greeting =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_HELLO, hello, &hello);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const uint8_t *)WIRE_MAGIC, strlen(WIRE_MAGIC));
    frame_append(bytes, &greeting.base);
    frame_append(bytes, &request->base);
    send_frames(link, bytes);
    return MOVE(link);
}

void link_free(struct link *link)
{
    if (!link)
        return;
    fd_close(&link->fd);
    private_daemon_free(link->daemon);
    frame_reader_free(link->frames);
    g_free(link);
}

void link_stop(struct link *link)
{
    Pcd__Stop stop = PCD__STOP__INIT;
    Pcd__ClientFrame frame =
        WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_STOP, stop, &stop);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    frame_append(bytes, &frame.base);
    send_frames(link, bytes);
}

static bool blame_the_peer(struct error *err)
{
    error_hint(err, "check that --host or PCD_HOST names pcd's socket");
    return error_prefix(err, "pcd's answer makes no sense");
}

static bool check_frame(struct link *link, const Pcd__Frame *frame, struct error *err)
{
    if (frame->body_case == PCD__FRAME__BODY_ERROR)
        return wire_error_unpack(frame->error, err);
    if (link->is_greeted)
        return true;
    link->is_greeted = true;
    if (frame->body_case == PCD__FRAME__BODY_HELLO)
        return wire_check_version(frame->hello, "pcd", err);
    error_set(err, ERROR_MALFORMED, 0, NULL, "it does not begin with a hello");
    return blame_the_peer(err);
}

/* Gives LINK_FRAME when there are more bytes. */
static enum link_status wait_for_bytes(struct link *link, int interrupt_fd, struct error *err)
{
    int timeout_s = link->is_greeted ? SILENCE_TIMEOUT_S : HELLO_TIMEOUT_S;
    struct pollfd waits[] = {{.fd = link->fd, .events = POLLIN},
                             {.fd = interrupt_fd, .events = POLLIN}};
    long n_ready = TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), timeout_s * 1000));
    if (n_ready > 0 && waits[1].revents)
        return LINK_INTERRUPTED;
    if (n_ready > 0 && frame_reader_read(link->frames, link->fd) > 0)
        return LINK_FRAME;
    const char *hint = link->is_greeted ? "pcd's log may say why"
                                        : "check that --host or PCD_HOST names pcd's socket";
    if (n_ready)
        error_set(err, ERROR_CLOSED, 0, hint, "pcd closed the connection before it had finished");
    else
        error_set(err, ERROR_TIMEOUT, 0, hint, "pcd has been silent for %d s", timeout_s);
    return LINK_FAILED;
}

enum link_status link_next(struct link *link, int interrupt_fd, Pcd__Frame **frame,
                           struct frame *raw, struct error *err)
{
    enum frame_status status;
    while ((status = frame_reader_next(link->frames, raw, err)) == FRAME_INCOMPLETE) {
        enum link_status waited = wait_for_bytes(link, interrupt_fd, err);
        if (waited != LINK_FRAME)
            return waited;
    }
    *frame = status == FRAME_READY
                 ? message_unpack(&pcd__frame__descriptor, raw->bytes, raw->size, err)
                 : NULL;
    return (*frame ? check_frame(link, *frame, err) : blame_the_peer(err)) ? LINK_FRAME
                                                                           : LINK_FAILED;
}
