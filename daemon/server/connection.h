/* connection.h: one client, from its hello to the last frame of its answer. */
#pragma once

#include <ev.h>

#include "server/peer.h"

/* What all connections share. It outlives them. */
struct connection_pool {
    struct ev_loop *loop;
    int supervisor;
    struct policy *policy;
    GHashTable *connections; /* a set, which owns them */
    bool private;            /* no log, and the loop ends with the last connection */
};

/* Takes over the peer. The connection joins the pool, and leaves it when it is done: at once, if
 * `refusal` is not NULL. */
void connection_start(struct connection_pool *pool, struct peer *peer, const struct error *refusal);
void connection_free(void *connection);
