/* listener.h: a listening Unix socket, open to its owner and to group pcd. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct listener;
/* Replaces a socket that a dead pcd left behind, and nothing else. */
struct listener *listener_new(const char *url, struct error *err);
/* Removes the socket's file. */
void listener_free(struct listener *listener);
DEFINE_OWNED(listener);

int listener_fd(const struct listener *listener);
