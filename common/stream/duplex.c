#include "stream/duplex.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "stream/wire.h"

enum {
    CHUNK_BYTES = 64 << 10 /* more than a TLS record, so that OpenSSL never holds any back */
};

struct duplex {
    int in_fd;
    int out_fd;
    /* Standard input and output may be shared with a shell, which wants them back as they were. */
    int in_flags;
    int out_flags;
    SSL *tls;
    bool tls_awaits_input;
    struct frame_reader *frames;
    GByteArray *unsent;
    int fd_to_pass;
    int passed_fd;
};

SSL_CTX *duplex_tls_context(const SSL_METHOD *method)
{
    SSL_CTX *context = SSL_CTX_new(method);
    if (!context)
        g_error("OpenSSL cannot start: %s", duplex_tls_reason());
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    return context;
}

const char *duplex_tls_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return reason ? reason : "the connection ended";
}

struct duplex *duplex_new(int in_fd, int out_fd, SSL *tls)
{
    struct duplex *d = g_new(struct duplex, 1);
    *d = (struct duplex){
        .in_fd = in_fd,
        .out_fd = out_fd,
        .in_flags = fcntl(in_fd, F_GETFL),
        .out_flags = fcntl(out_fd, F_GETFL),
        .tls = tls,
        .frames = frame_reader_new(WIRE_MAGIC),
        .unsent = g_byte_array_append(g_byte_array_new(), (const uint8_t *)WIRE_MAGIC,
                                      strlen(WIRE_MAGIC)),
        .fd_to_pass = -1,
        .passed_fd = -1,
    };
    fcntl(in_fd, F_SETFL, d->in_flags | O_NONBLOCK);
    fcntl(out_fd, F_SETFL, d->out_flags | O_NONBLOCK);
    return d;
}

void duplex_free(struct duplex *d)
{
    if (!d)
        return;
    SSL_free(d->tls);
    fcntl(d->in_fd, F_SETFL, d->in_flags);
    fcntl(d->out_fd, F_SETFL, d->out_flags);
    if (d->out_fd != d->in_fd)
        close(d->out_fd);
    close(d->in_fd);
    fd_close(&d->passed_fd);
    frame_reader_free(d->frames);
    g_byte_array_unref(d->unsent);
    g_free(d);
}

int duplex_read_fd(const struct duplex *d)
{
    return d->in_fd;
}

int duplex_write_fd(const struct duplex *d)
{
    return d->out_fd;
}

bool duplex_wants_to_write(const struct duplex *d)
{
    return d->unsent->len && !d->tls_awaits_input;
}

GByteArray *duplex_unsent(const struct duplex *d)
{
    return d->unsent;
}

void duplex_attach_fd(struct duplex *d, int fd)
{
    d->fd_to_pass = fd;
}

/* Gives false for a failure, and true for a wait. */
static bool tls_must_wait(const struct duplex *d, int result, bool *awaits_input)
{
    int why = SSL_get_error(d->tls, result);
    ERR_clear_error();
    *awaits_input = why == SSL_ERROR_WANT_READ;
    return why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE;
}

static bool flush_tls(struct duplex *d)
{
    d->tls_awaits_input = false;
    while (d->unsent->len) {
        int n = SSL_write(d->tls, d->unsent->data, (int)d->unsent->len);
        if (n <= 0)
            return tls_must_wait(d, n, &d->tls_awaits_input);
        g_byte_array_remove_range(d->unsent, 0, (guint)n);
    }
    return true;
}

bool duplex_flush(struct duplex *d)
{
    if (d->tls)
        return flush_tls(d);
    if (d->fd_to_pass >= 0 && d->unsent->len) {
        if (io_send(d->out_fd, d->unsent->data, 1, &d->fd_to_pass, 1) < 0)
            return errno == EAGAIN;
        g_byte_array_remove_index(d->unsent, 0);
        d->fd_to_pass = -1;
    }
    return io_write_some(d->out_fd, d->unsent);
}

bool duplex_read(struct duplex *d)
{
    uint8_t chunk[CHUNK_BYTES];
    OWNED_FD passed = -1;
    ssize_t n = d->tls ? SSL_read(d->tls, chunk, sizeof chunk)
                       : io_receive(d->in_fd, chunk, sizeof chunk, &passed, 1);
    if (n < 0 && !d->tls && errno == ENOTSOCK)
        n = read(d->in_fd, chunk, sizeof chunk);
    if (passed >= 0) {
        fd_close(&d->passed_fd);
        d->passed_fd = MOVE_FD(passed);
    }
    if (n > 0)
        frame_reader_feed(d->frames, chunk, (size_t)n);
    return n > 0 || (d->tls ? tls_must_wait(d, (int)n, &(bool){0})
                            : n < 0 && (errno == EAGAIN || errno == EINTR));
}

void duplex_limit(struct duplex *d, size_t most_bytes)
{
    frame_reader_limit(d->frames, most_bytes);
}

enum frame_status duplex_next(struct duplex *d, struct frame *frame, struct error *err)
{
    return frame_reader_next(d->frames, frame, err);
}

int duplex_passed_fd(const struct duplex *d)
{
    return d->passed_fd;
}
