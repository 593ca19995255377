#include "engine/grpc_call.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

enum {
    TIMEOUT_S = 5,
    MAX_UNREAD_BYTES = 16 << 20, /* the kubelet's limit too */
    MAX_REASON_BYTES = 200,
    PREFIX_BYTES = 5, /* whether a message is compressed, and its length */
    /* gRPC's status codes. */
    STATUS_NONE = -1,
    STATUS_OK = 0,
    STATUS_UNKNOWN = 2,
    STATUS_NOT_FOUND = 5,
    STATUS_UNIMPLEMENTED = 12,
};

struct grpc_call {
    int fd;
    nghttp2_session *session;
    GByteArray *unsent;
    GByteArray *unread;
    bool is_over;
    int status;
    char *reason;
};

static ssize_t give_request(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED int32_t stream,
                            uint8_t *room, size_t size, uint32_t *flags,
                            G_GNUC_UNUSED nghttp2_data_source *source, void *context)
{
    GByteArray *unsent = ((struct grpc_call *)context)->unsent;
    size = MIN(size, unsent->len);
    memcpy(room, unsent->data, size);
    g_byte_array_remove_range(unsent, 0, (guint)size);
    *flags |= unsent->len ? 0 : NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

/* The library ends both the name and the value with a NUL. */
static int on_header(G_GNUC_UNUSED nghttp2_session *session,
                     G_GNUC_UNUSED const nghttp2_frame *frame, const uint8_t *name,
                     G_GNUC_UNUSED size_t name_size, const uint8_t *value, size_t value_size,
                     G_GNUC_UNUSED uint8_t flags, void *context)
{
    struct grpc_call *call = context;
    uint64_t status;
    if (g_str_equal(name, "grpc-status"))
        call->status =
            text_to_number((const char *)value, 0, INT_MAX, &status) ? (int)status : STATUS_UNKNOWN;
    if (g_str_equal(name, "grpc-message") && !call->reason)
        call->reason =
            g_utf8_make_valid((const char *)value, (gssize)MIN(value_size, MAX_REASON_BYTES));
    return 0;
}

static int on_data(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED uint8_t flags,
                   G_GNUC_UNUSED int32_t stream, const uint8_t *bytes, size_t size, void *context)
{
    GByteArray *unread = ((struct grpc_call *)context)->unread;
    g_byte_array_append(unread, bytes, (guint)size);
    return unread->len > MAX_UNREAD_BYTES ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_close(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED int32_t stream,
                    G_GNUC_UNUSED uint32_t code, void *context)
{
    ((struct grpc_call *)context)->is_over = true;
    return 0;
}

/* A peer that has gone shows when its answer is read. */
static void flush(const struct grpc_call *call)
{
    g_autoptr(GByteArray) out = g_byte_array_new();
    const uint8_t *bytes;
    for (ssize_t n; (n = nghttp2_session_mem_send(call->session, &bytes)) > 0;)
        g_byte_array_append(out, bytes, (guint)n);
    if (out->len && send(call->fd, out->data, out->len, MSG_NOSIGNAL) != (ssize_t)out->len)
        shutdown(call->fd, SHUT_WR);
}

static bool open_session(struct grpc_call *call)
{
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks))
        return false;
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    bool is_open = !nghttp2_session_client_new(&call->session, callbacks, call);
    nghttp2_session_callbacks_del(callbacks);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, MAX_UNREAD_BYTES},
    };
    return is_open && !nghttp2_submit_settings(call->session, 0, settings, COUNT_OF(settings)) &&
           !nghttp2_session_set_local_window_size(call->session, 0, 0, MAX_UNREAD_BYTES);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

struct grpc_call *grpc_call_new(int fd, const char *method, const ProtobufCMessage *request,
                                struct error *err)
{
    OWNED(grpc_call) call = g_new0(struct grpc_call, 1);
    call->fd = fd;
    call->status = STATUS_NONE;
    call->unread = g_byte_array_new();
    guint size = request ? (guint)protobuf_c_message_get_packed_size(request) : 0;
    call->unsent = g_byte_array_set_size(g_byte_array_new(), PREFIX_BYTES + size);
    call->unsent->data[0] = 0;
    memcpy(call->unsent->data + 1, &(uint32_t){GUINT32_TO_BE(size)}, sizeof(uint32_t));
    if (request)
        protobuf_c_message_pack(request, call->unsent->data + PREFIX_BYTES);

    const nghttp2_nv headers[] = {
        header(":method", "POST"),
        header(":scheme", "http"),
        header(":path", method),
        header(":authority", "localhost"),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
    };
    if (!open_session(call) ||
        nghttp2_submit_request(call->session, NULL, headers, COUNT_OF(headers),
                               &(nghttp2_data_provider){.read_callback = give_request}, NULL) < 0) {
        error_set(err, ERROR_FAILED, ENOMEM, NULL, "cannot make a request");
        return NULL;
    }
    flush(call);
    return MOVE(call);
}

struct grpc_call *grpc_call_start(const struct sockaddr_un *address, const char *method,
                                  const ProtobufCMessage *request, struct error *err)
{
    int fd = io_unix_connect(address, TIMEOUT_S);
    if (fd >= 0)
        return grpc_call_new(fd, method, request, err);
    error_set(err, ERROR_FAILED, errno, NULL, "cannot connect");
    return NULL;
}

void grpc_call_free(struct grpc_call *call)
{
    if (!call)
        return;
    nghttp2_session_del(call->session);
    close(call->fd);
    g_byte_array_unref(call->unsent);
    g_byte_array_unref(call->unread);
    g_free(call->reason);
    g_free(call);
}

static bool timed_out(struct error *err)
{
    return error_set(err, ERROR_TIMEOUT, 0, NULL, "no answer came within %d s", TIMEOUT_S);
}

static bool receive(struct grpc_call *call, struct error *err)
{
    uint8_t chunk[64 << 10];
    ssize_t n = TEMP_FAILURE_RETRY(read(call->fd, chunk, sizeof chunk));
    if (n < 0 && errno == EAGAIN)
        return timed_out(err);
    if (n <= 0)
        return error_set(err, ERROR_CLOSED, 0, NULL, "the reply broke off");
    bool is_sound = nghttp2_session_mem_recv(call->session, chunk, (size_t)n) >= 0;
    if (call->unread->len > MAX_UNREAD_BYTES)
        return error_set(err, ERROR_LIMIT, 0, NULL, "its reply is over %d MiB",
                         MAX_UNREAD_BYTES >> 20);
    if (is_sound && !call->is_over)
        flush(call);
    return (is_sound && (call->is_over || nghttp2_session_want_read(call->session))) ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "the reply is not HTTP/2");
}

int grpc_call_fd(const struct grpc_call *call)
{
    return call->fd;
}

bool grpc_call_read_once(struct grpc_call *call)
{
    return receive(call, &(struct error){0}) && !call->is_over;
}

void *grpc_call_take(struct grpc_call *call, const ProtobufCMessageDescriptor *type)
{
    GByteArray *unread = call->unread;
    void *message = NULL;
    while (!message && unread->len >= PREFIX_BYTES) {
        uint32_t size;
        memcpy(&size, unread->data + 1, sizeof size);
        size = GUINT32_FROM_BE(size);
        if (size > unread->len - PREFIX_BYTES)
            break;
        if (!unread->data[0]) /* no compression was offered */
            message = message_unpack(type, unread->data + PREFIX_BYTES, size, &(struct error){0});
        g_byte_array_remove_range(unread, 0, PREFIX_BYTES + size);
    }
    return message;
}

static bool check_status(const struct grpc_call *call, struct error *err)
{
    if (call->status == STATUS_OK)
        return true;
    if (call->status == STATUS_NONE)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "the reply is not gRPC");
    return error_set(err,
                     call->status == STATUS_NOT_FOUND       ? ERROR_NOT_FOUND
                     : call->status == STATUS_UNIMPLEMENTED ? ERROR_UNSUPPORTED
                                                            : ERROR_FAILED,
                     0, NULL, "it answered with status %d: %s", call->status,
                     call->reason ? call->reason : "no reason given");
}

void *grpc_call_finish(struct grpc_call *call, const ProtobufCMessageDescriptor *type,
                       struct error *err)
{
    uint64_t deadline_ns = clock_now_ns() + TIMEOUT_S * NS_PER_S;
    while (!call->is_over)
        if (!(clock_now_ns() > deadline_ns ? timed_out(err) : receive(call, err)))
            return NULL;
    if (!check_status(call, err))
        return NULL;
    void *answer = grpc_call_take(call, type);
    if (!answer)
        error_set(err, ERROR_MALFORMED, 0, NULL, "its reply cannot be decoded");
    return answer;
}
