/* listener.h: a listening socket. A Unix one is open to its owner and to group pcd, or to all. */
#pragma once

#include "stream/address.h"

struct listener;
/* Replaces a socket that a dead pcd left behind, and nothing else. */
struct listener *listener_new(const struct address *address, bool is_for_all, struct error *err);
/* Removes the socket's file. */
void listener_free(struct listener *listener);
DEFINE_OWNED(listener);

int listener_fd(const struct listener *listener);
