/* http_reply.h: the reply to one request on a Unix socket, as it arrives. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "base/owned.h"

struct http_reply;
/* Sends a GET, or a POST of `json` unless that is NULL.
 * When the connection is what failed, err->os_errno says how. */
struct http_reply *http_send(const struct sockaddr_un *address, const char *path, const char *json,
                             struct error *err);
/* Takes over fd, on which a reply is about to come. */
struct http_reply *http_reply_new(int fd);
void http_reply_free(struct http_reply *reply);
DEFINE_OWNED(http_reply);

enum http_stage {
    HTTP_STARTED,
    HTTP_HEADERS_DONE,
    HTTP_BODY_DONE,
};

/* Each blocks for a few seconds at most. */
bool http_reply_wait(struct http_reply *reply, enum http_stage stage, struct error *err);
bool http_reply_read_once(struct http_reply *reply, struct error *err);

int http_reply_fd(const struct http_reply *reply);
unsigned http_reply_status(const struct http_reply *reply);
bool http_reply_is_done(const struct http_reply *reply);
/* `name` is in lower case. The result is for g_free, or NULL. */
char *http_reply_header(const struct http_reply *reply, const char *name);
/* The body so far. The caller may remove what it has used. */
GString *http_reply_body(const struct http_reply *reply);
