#include "engine/http_reply.h"

#include <errno.h>
#include <http_parser.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"

enum {
    TIMEOUT_S = 5,
    MAX_BODY_BYTES = 64 << 20,
};

struct http_reply {
    int fd;
    http_parser parser;
    enum http_stage stage;
    GString *headers; /* "\nname:value" for each */
    bool in_name;
    GString *body;
};

static int on_header_name(http_parser *parser, const char *bytes, size_t size)
{
    struct http_reply *reply = parser->data;
    if (!reply->in_name)
        g_string_append_c(reply->headers, '\n');
    reply->in_name = true;
    for (size_t i = 0; i < size; i++)
        g_string_append_c(reply->headers, g_ascii_tolower(bytes[i]));
    return 0;
}

static int on_header_value(http_parser *parser, const char *bytes, size_t size)
{
    struct http_reply *reply = parser->data;
    if (reply->in_name)
        g_string_append_c(reply->headers, ':');
    reply->in_name = false;
    g_string_append_len(reply->headers, bytes, (gssize)size);
    return 0;
}

static int on_headers_done(http_parser *parser)
{
    ((struct http_reply *)parser->data)->stage = HTTP_HEADERS_DONE;
    return 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
    struct http_reply *reply = parser->data;
    g_string_append_len(reply->body, bytes, (gssize)size);
    return reply->body->len > MAX_BODY_BYTES;
}

static int on_body_done(http_parser *parser)
{
    ((struct http_reply *)parser->data)->stage = HTTP_BODY_DONE;
    return 0;
}

static const http_parser_settings callbacks = {
    .on_header_field = on_header_name,
    .on_header_value = on_header_value,
    .on_headers_complete = on_headers_done,
    .on_body = on_body,
    .on_message_complete = on_body_done,
};

struct http_reply *http_reply_new(int fd)
{
    struct http_reply *reply = g_new0(struct http_reply, 1);
    reply->fd = fd;
    reply->headers = g_string_new(NULL);
    reply->body = g_string_new(NULL);
    http_parser_init(&reply->parser, HTTP_RESPONSE);
    reply->parser.data = reply;
    return reply;
}

struct http_reply *http_send(const struct sockaddr_un *address, const char *path, const char *json,
                             struct error *err)
{
    g_autofree char *rest =
        json ? g_strdup_printf("Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                               strlen(json), json)
             : g_strdup("\r\n");
    g_autofree char *request =
        g_strdup_printf("%s %s HTTP/1.1\r\nHost: engine\r\nConnection: close\r\n%s",
                        json ? "POST" : "GET", path, rest);
    OWNED_FD fd = io_unix_connect(address, TIMEOUT_S);
    if (fd >= 0 && io_write_all(fd, request, strlen(request)))
        return http_reply_new(MOVE_FD(fd));
    error_set(err, ERROR_FAILED, errno, NULL, "cannot connect");
    return NULL;
}

void http_reply_free(struct http_reply *reply)
{
    if (!reply)
        return;
    close(reply->fd);
    g_string_free(reply->headers, true);
    g_string_free(reply->body, true);
    g_free(reply);
}

static bool timed_out(struct error *err)
{
    return error_set(err, ERROR_TIMEOUT, 0, NULL, "no answer came within %d s", TIMEOUT_S);
}

bool http_reply_read_once(struct http_reply *reply, struct error *err)
{
    char chunk[16 << 10];
    ssize_t n = TEMP_FAILURE_RETRY(read(reply->fd, chunk, sizeof chunk));
    if (n < 0)
        return errno == EAGAIN ? timed_out(err)
                               : error_set(err, ERROR_FAILED, errno, NULL, "the reply broke off");
    http_parser_execute(&reply->parser, &callbacks, chunk, (size_t)n);
    if (n && reply->parser.http_errno != HPE_OK)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "the reply is not HTTP (%s)",
                         http_errno_description(HTTP_PARSER_ERRNO(&reply->parser)));
    /* A body with no length ends with the connection. */
    return n || reply->stage == HTTP_BODY_DONE ||
           error_set(err, ERROR_FAILED, 0, NULL, "the reply broke off");
}

bool http_reply_wait(struct http_reply *reply, enum http_stage stage, struct error *err)
{
    uint64_t deadline_ns = clock_now_ns() + TIMEOUT_S * NS_PER_S;
    while (reply->stage < stage) {
        if (clock_now_ns() > deadline_ns)
            return timed_out(err);
        if (!http_reply_read_once(reply, err))
            return false;
    }
    return true;
}

int http_reply_fd(const struct http_reply *reply)
{
    return reply->fd;
}

unsigned http_reply_status(const struct http_reply *reply)
{
    return reply->parser.status_code;
}

bool http_reply_is_done(const struct http_reply *reply)
{
    return reply->stage == HTTP_BODY_DONE;
}

char *http_reply_header(const struct http_reply *reply, const char *name)
{
    g_autofree char *key = g_strconcat("\n", name, ":", NULL);
    const char *value = strstr(reply->headers->str, key);
    if (!value)
        return NULL;
    value += strlen(key);
    return g_strstrip(g_strndup(value, strcspn(value, "\n")));
}

GString *http_reply_body(const struct http_reply *reply)
{
    return reply->body;
}
