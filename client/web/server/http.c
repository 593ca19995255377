#include "web/server/http.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/text.h"
#include "http/mhd.h"
#include "terminal/json_value.h"
#include "terminal/wording.h"

enum {
    MAX_CONNECTIONS = 128,
    /* A browser sends the cookies of every program that has ever served on this host name. */
    MAX_HEADER_BYTES = 128 << 10,
    IDLE_TIMEOUT_S = 30,
};

struct http {
    struct MHD_Daemon *daemon;
    struct http_callbacks callbacks;
    bool has_resumed; /* a connection, which the library notices only when it next runs */
};

struct exchange {
    struct http *http;
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    int body;
    int body_errno;
    bool is_waiting;
    unsigned status; /* 0 until it has been answered */
    struct MHD_Response *response;
};

static const char *const standing_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

const char *exchange_method(const struct exchange *exchange)
{
    return exchange->method;
}

const char *exchange_path(const struct exchange *exchange)
{
    return exchange->path;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_parameter(const struct exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *exchange_cookie(const struct exchange *exchange, const char *name)
{
    return mhd.lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, name);
}

int exchange_socket(const struct exchange *exchange)
{
    return mhd.get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
        ->connect_fd;
}

int exchange_take_body(struct exchange *exchange)
{
    return MOVE_FD(exchange->body);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    if (exchange->response)
        mhd.add_response_header(exchange->response, name, value);
}

/* Without a response, which the library could not make, the connection is closed. */
static void settle(struct exchange *exchange, unsigned status, const char *type,
                   struct MHD_Response *response)
{
    exchange->status = status;
    exchange->response = response;
    exchange_add_header(exchange, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(standing_headers); i++)
        exchange_add_header(exchange, standing_headers[i][0], standing_headers[i][1]);
    if (exchange->is_waiting) {
        mhd.resume_connection(exchange->connection);
        exchange->http->has_resumed = true;
    }
}

void exchange_reply(struct exchange *exchange, unsigned status, const char *type, const char *text)
{
    settle(exchange, status, type,
           mhd.create_response_from_buffer(strlen(text), (char *)text, MHD_RESPMEM_MUST_COPY));
}

static void reply_json(struct exchange *exchange, unsigned status, json_t *document)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(document, JSON_COMPACT, text);
    exchange_reply(exchange, status, "application/json", text->str);
}

void exchange_reply_json(struct exchange *exchange, json_t *document)
{
    reply_json(exchange, MHD_HTTP_OK, document);
}

void exchange_reply_file(struct exchange *exchange, const char *type, int fd)
{
    struct MHD_Response *response = mhd.create_response_from_fd64(lseek(fd, 0, SEEK_END), fd);
    if (!response)
        close(fd);
    settle(exchange, MHD_HTTP_OK, type, response);
}

json_t *http_describe_error(const struct error *err)
{
    return *err->cause ? json_pack("{so so}", "message", json_text(err->cause), "hint",
                                   json_text_or_null(err->hint))
                       : json_null();
}

void exchange_refuse(struct exchange *exchange, unsigned status, const struct error *err)
{
    if (g_str_has_prefix(exchange->path, "/api/")) {
        reply_json(exchange, status, json_pack("{so}", "error", http_describe_error(err)));
        return;
    }
    g_autofree char *text =
        g_strdup_printf("pcctl: %s\n%s%s\n", err->cause, *err->hint ? "hint: " : "", err->hint);
    exchange_reply(exchange, status, "text/plain; charset=utf-8", text);
}

/* The library delivers no more of a body than its length announces. */
static void admit(struct exchange *exchange)
{
    const struct http_callbacks *callbacks = &exchange->http->callbacks;
    size_t most = callbacks->admit(callbacks->context, exchange);
    if (exchange->status)
        return;
    const char *length = exchange_header(exchange, "Content-Length");
    uint64_t n_bytes;
    struct error err;
    if (exchange_header(exchange, "Transfer-Encoding")) {
        error_set(&err, ERROR_USAGE, 0, "send Content-Length", "the body's length is not given");
        exchange_refuse(exchange, MHD_HTTP_LENGTH_REQUIRED, &err);
    } else if (length && !text_to_number(length, 0, most, &n_bytes)) {
        error_set(&err, ERROR_LIMIT, 0, NULL, "the body is larger than %s",
                  word_bytes((double)most).text);
        exchange_refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, &err);
    }
}

static void store(struct exchange *exchange, const char *bytes, size_t size)
{
    if (exchange->body < 0)
        exchange->body = memfd_create("body", MFD_CLOEXEC);
    if (exchange->body < 0 || !io_write_all(exchange->body, bytes, size))
        exchange->body_errno = errno;
}

static void answer(struct exchange *exchange)
{
    const struct http_callbacks *callbacks = &exchange->http->callbacks;
    if (exchange->body_errno) {
        struct error err;
        error_set(&err, ERROR_FAILED, exchange->body_errno, NULL, "cannot store the body");
        exchange_refuse(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, &err);
        return;
    }
    callbacks->answer(callbacks->context, exchange);
    exchange->is_waiting = !exchange->status;
    if (exchange->is_waiting)
        mhd.suspend_connection(exchange->connection);
}

/* Called for the headers, for each piece of the body, at its end, and again after a wait. */
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *piece, size_t *piece_size, void **state)
{
    struct exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = g_new(struct exchange, 1);
        *exchange = (struct exchange){http, connection, method, path, .body = -1};
        admit(exchange);
    } else if (*piece_size) {
        store(exchange, piece, *piece_size);
        *piece_size = 0;
    } else if (!exchange->status) {
        answer(exchange);
    }
    return exchange->status ? mhd.queue_response(connection, exchange->status, exchange->response)
                            : MHD_YES;
}

static void on_completed(G_GNUC_UNUSED void *http, G_GNUC_UNUSED struct MHD_Connection *connection,
                         void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    struct exchange *exchange = g_steal_pointer(state);
    if (!exchange)
        return;
    if (exchange->response)
        mhd.destroy_response(exchange->response);
    fd_close(&exchange->body);
    g_free(exchange);
}

struct http *http_new(int listener, struct http_callbacks callbacks, struct error *err)
{
    if (!mhd_load("`pcctl web`", err)) {
        close(listener);
        return NULL;
    }
    OWNED(http) http = g_new0(struct http, 1);
    http->callbacks = callbacks;
    /* With no MHD_USE_ERROR_LOG, so that no part of a request is ever printed. */
    http->daemon =
        mhd.start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
                         MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED,
                         on_completed, http, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (http->daemon)
        return MOVE(http);
    error_set(err, ERROR_FAILED, errno, NULL, "cannot start the HTTP server");
    return NULL;
}

void http_free(struct http *http)
{
    if (http && http->daemon) {
        mhd.run(http->daemon); /* for the connections that have just been resumed */
        mhd.stop_daemon(http->daemon);
    }
    g_free(http);
}

void http_serve(struct http *http, struct pollfd *other)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms = IDLE_TIMEOUT_S * 1000ULL;
    mhd.get_timeout(http->daemon, &timeout_ms);
    struct pollfd waits[] = {
        *other,
        {mhd.get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
    };
    poll(waits, COUNT_OF(waits), http->has_resumed ? 0 : (int)timeout_ms);
    other->revents = waits[0].revents;
    http->has_resumed = false;
    mhd.run(http->daemon);
    /* At its limit the library stops listening, and only a further run makes it begin again. */
    mhd.run(http->daemon);
}
