#include "ipc/channel.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* A packet starts with one spare byte, or an empty message would read as the channel's end. */
static uint8_t packet[1 + CHANNEL_MAX_BYTES + 1];

bool socket_pair_failed(int os_errno, struct error *err)
{
    if (os_errno == EMFILE || os_errno == ENFILE)
        return error_set(err, ERROR_LIMIT, 0,
                         "try again shortly, or raise pcd's hard limit on open files (ulimit -Hn)",
                         "pcd has too many files open");
    return error_set(err, ERROR_FAILED, os_errno, NULL, "pcd cannot make a socket");
}

bool socket_pair_open(struct socket_pair *pair, int type, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return socket_pair_failed(errno, err);
    *pair = (struct socket_pair){ends[0], ends[1]};
    return true;
}

static bool channel_failed(struct error *err, int os_errno)
{
    if (os_errno == EPIPE || os_errno == ECONNRESET)
        return error_set(err, ERROR_CLOSED, 0, NULL, "one of pcd's processes has gone");
    if (os_errno == EAGAIN)
        return error_set(err, ERROR_TIMEOUT, 0, NULL, "one of pcd's processes does not answer");
    return error_set(err, ERROR_FAILED, os_errno, NULL, "pcd's processes cannot talk");
}

bool channel_send(int channel, const ProtobufCMessage *message, const int *fds, size_t n_fds,
                  struct error *err)
{
    if (protobuf_c_message_get_packed_size(message) > CHANNEL_MAX_BYTES)
        return channel_failed(err, EMSGSIZE);
    size_t size = 1 + protobuf_c_message_pack(message, packet + 1);
    return io_send(channel, packet, size, fds, n_fds) >= 0 || channel_failed(err, errno);
}

void *channel_receive(int channel, const ProtobufCMessageDescriptor *type, int *fds, size_t n_fds,
                      int timeout_ms, struct error *err)
{
    if (timeout_ms)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, timeout_ms));
    ssize_t size = io_receive(channel, packet, sizeof packet, fds, n_fds);
    /* A peer that left a packet of ours unread gives this once, ahead of its own last words. */
    if (size < 0 && errno == ECONNRESET)
        size = io_receive(channel, packet, sizeof packet, fds, n_fds);

    void *message = NULL;
    if (size <= 0 || size == sizeof packet)
        channel_failed(err, size < 0 ? errno : size ? EMSGSIZE : EPIPE);
    else
        message = message_unpack(type, packet + 1, (size_t)size - 1, err);
    for (size_t i = 0; !message && i < n_fds; i++)
        fd_close(&fds[i]);
    return message;
}
