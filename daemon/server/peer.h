/* peer.h: a client: the stream to it, whatever carries that, and what is known of who it is. */
#pragma once

#include "server/policy.h"

struct peer {
    struct duplex *stream;
    char *listener;
    bool needs_token;
    bool is_self;            /* it came by the self socket */
    char *caller;            /* "uid 1000" or "token ci": whom limits count against */
    char *origin;            /* "pid 4242" or an IP address */
    pid_t pid;               /* 0 unless it is on this machine */
    int pidfd;               /* or -1 */
    uint64_t doubted_socket; /* as in Ipc__Grant */
};

/* Gives NULL when no client can be taken now. */
struct peer *peer_accept(int listener_fd, const Ipc__Entrance *entrance,
                         const struct policy *policy);
/* These take over the descriptors. */
struct peer *peer_over_stdio(int in_fd, int out_fd, const Ipc__Entrance *entrance);
struct peer *peer_of_recorder(int fd);
void peer_free(struct peer *peer);
