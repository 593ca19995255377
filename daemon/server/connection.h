/* connection.h: one client, from its hello to the last frame of its answer. */
#pragma once

#include <ev.h>

#include "server/transport.h"

/* What all connections share. It outlives them. */
struct connection_pool {
    struct ev_loop *loop;
    int supervisor;
    GHashTable *connections; /* a set, which owns them */
    bool private;            /* no log, and the loop ends with the last connection */
};

/* Takes over the transport. The connection joins the pool, and leaves it when it is done. */
void connection_start(struct connection_pool *pool, struct transport *transport);
void connection_free(void *connection);
