/* agent.h: stands between a client and pcd, on the machine where a command is to run. It relays one
 * request, and launches its command, since pcd never runs a program. The command's exit comes just
 * before the stream's last frame. */
#pragma once

#include "transport/link.h"

/* Serves the client on these descriptors, which it takes over. The command's standard streams
 * travel as frames, unless it `shares_stdio` with us. */
void agent_run(int in_fd, int out_fd, const struct endpoint *daemon, bool shares_stdio);

/* Starts one as our child, whose command has our own standard streams and terminal. */
struct link *agent_fork(const struct endpoint *daemon, struct error *err);
