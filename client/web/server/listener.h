/* listener.h: the socket that `pcctl web` listens on. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct listener {
    int fd;
    bool is_loopback;
    char authority[80]; /* HOST:PORT, by which this machine reaches it */
};

/* Port 0 is any free one. */
bool listener_open(struct listener *listener, const char *address, uint16_t port,
                   struct error *err);
/* Whether the other end of an accepted connection is a process of this user's, on this machine. */
bool listener_peer_is(int connection, uid_t user);
