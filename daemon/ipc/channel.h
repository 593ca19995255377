/* channel.h: one protobuf message at a time, with descriptors, between two of our processes.
 * Use from one thread. */
#pragma once

#include "base/io.h"
#include "ipc.pb-c.h"
#include "stream/wire.h"

enum {
    CHANNEL_MAX_BYTES = 160 << 10, /* what a socket's default buffer takes as one packet */
    CHANNEL_MAX_FDS = IO_MAX_FDS,
    CHANNEL_FOREVER = -1,
};

struct socket_pair {
    int ours;
    int theirs;
};

static inline void socket_pair_close(struct socket_pair *pair)
{
    fd_close(&pair->ours);
    fd_close(&pair->theirs);
}

#define OWNED_SOCKET_PAIR __attribute__((cleanup(socket_pair_close))) struct socket_pair
#define NO_SOCKET_PAIR ((struct socket_pair){-1, -1})

/* `type` is SOCK_SEQPACKET for a channel. */
bool socket_pair_open(struct socket_pair *pair, int type, struct error *err);
/* Explains why no socket could be had. Always yields false. */
bool socket_pair_failed(int os_errno, struct error *err);

/* Borrows the descriptors. The error's kind is ERROR_CLOSED when the other end has gone. */
bool channel_send(int channel, const ProtobufCMessage *message, const int *fds, size_t n_fds,
                  struct error *err);

/* Gives a message for message_free, or NULL. The caller owns `fds`, where -1 stands for each that
 * did not come. The error's kind is ERROR_TIMEOUT or ERROR_CLOSED where that is the cause. */
void *channel_receive(int channel, const ProtobufCMessageDescriptor *type, int *fds, size_t n_fds,
                      int timeout_ms, struct error *err);
