/* link.h: a connection to pcd, which carries one request. Only opening and freeing one block. */
#pragma once

#include <poll.h>

#include "stream/wire.h"
#include "transport/carrier.h"

/* A link is to be asked for frames at least this often, since it keeps time. */
enum {
    LINK_POLL_MS = 1000
};

struct link;
struct link *link_open(const struct endpoint *endpoint, struct error *err);
/* To an agent that is our own child. Takes over fd. */
struct link *link_to_child(int fd, pid_t child);
/* Abandons the request if it is still running. */
void link_free(struct link *link);
DEFINE_OWNED(link);

/* How it was reached. */
const struct carrier *link_carrier(const struct link *link);

/* Sends the hello and the request. `pidfd` goes with them unless it is -1, and must stay open. */
void link_request(struct link *link, const Pcd__ClientFrame *request, int pidfd);
void link_send(struct link *link, const Pcd__ClientFrame *frame);
void link_stop(struct link *link);
/* For a caller that is held up elsewhere, and so cannot ask for frames. */
void link_keep_alive(struct link *link);

/* What to wait for once link_next has given LINK_WAITING. */
struct pollfd link_poll(const struct link *link);

enum link_status {
    LINK_FRAME,
    LINK_WAITING,
    LINK_FAILED,
};

/* `frame` is for message_free, and `raw` lasts until the next call. An error frame is a failure. */
enum link_status link_next(struct link *link, Pcd__Frame **frame, struct frame *raw,
                           struct error *err);
