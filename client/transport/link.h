/* link.h: a connection to pcd, which carries one request. */
#pragma once

#include "stream/wire.h"

struct link;
/* `host` is a URL, or NULL for PCD_HOST, else the default socket, else a private pcd. Sends the
 * hello and the request. */
struct link *link_open(const char *host, const Pcd__ClientFrame *request, struct error *err);
/* Abandons the request if it is still running. */
void link_free(struct link *link);
DEFINE_OWNED(link);

/* Asks for a recording to end early. */
void link_stop(struct link *link);

enum link_status {
    LINK_FRAME,
    LINK_INTERRUPTED,
    LINK_FAILED,
};

/* Waits for the next frame, or for `interrupt_fd` (-1 for none) to be readable. `frame` is for
 * message_free, and `raw` lasts until the next call. An error frame is a failure. */
enum link_status link_next(struct link *link, int interrupt_fd, Pcd__Frame **frame,
                           struct frame *raw, struct error *err);
