/* door.h: a listening socket, whose clients become connections. */
#pragma once

#include "server/connection.h"

struct door;
/* Takes over the socket, and borrows the pool. */
struct door *door_new(struct connection_pool *pool, const Ipc__Entrance *entrance, int fd);
void door_free(void *door);
