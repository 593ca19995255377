/* http.h: an HTTP server for one thread, whose requests may be answered later. */
#pragma once

#include <jansson.h>
#include <poll.h>

#include "base/error.h"
#include "base/owned.h"

/* One request and its reply. It lasts at least until it has been answered. */
struct exchange;

struct http_callbacks {
    /* Sees the headers. It refuses by replying, or gives the most bytes that the body may have. */
    size_t (*admit)(void *context, struct exchange *exchange);
    /* Sees the whole request. If it does not reply, the exchange waits for a later reply. */
    void (*answer)(void *context, struct exchange *exchange);
    void *context;
};

struct http;
/* Takes over the listening socket. */
struct http *http_new(int listener, struct http_callbacks callbacks, struct error *err);
/* No exchange may still be waiting. */
void http_free(struct http *http);
DEFINE_OWNED(http);

/* Waits for requests or for `other`, whose revents it sets, and serves what has come. */
void http_serve(struct http *http, struct pollfd *other);

const char *exchange_method(const struct exchange *exchange);
const char *exchange_path(const struct exchange *exchange);
/* Each gives NULL for one that is absent. */
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_parameter(const struct exchange *exchange, const char *name);
const char *exchange_cookie(const struct exchange *exchange, const char *name);
int exchange_socket(const struct exchange *exchange);
/* A file in memory, which the caller then owns, or -1 if there was no body. */
int exchange_take_body(struct exchange *exchange);

void exchange_reply(struct exchange *exchange, unsigned status, const char *type, const char *text);
/* These take over the document and the file. */
void exchange_reply_json(struct exchange *exchange, json_t *document);
void exchange_reply_file(struct exchange *exchange, const char *type, int fd);
/* Programs get the error as JSON, and people as text. */
void exchange_refuse(struct exchange *exchange, unsigned status, const struct error *err);
/* Adds to the reply that has just been made. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* {"message", "hint"}, or null for an error with no cause. */
json_t *http_describe_error(const struct error *err);
