#include "ipc/channel.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(CHANNEL_MAX_FDS * sizeof(int))];
};

/* A packet starts with one spare byte, or an empty message would read as the channel's end. */
static uint8_t packet[1 + CHANNEL_MAX_BYTES];

bool socket_pair_open(struct socket_pair *pair, int type, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "pcd cannot make a socket");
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
    assert(n_fds <= CHANNEL_MAX_FDS);
    if (protobuf_c_message_get_packed_size(message) > CHANNEL_MAX_BYTES)
        return channel_failed(err, EMSGSIZE);
    struct iovec body = {packet, 1 + protobuf_c_message_pack(message, packet + 1)};
    struct msghdr header = {.msg_iov = &body, .msg_iovlen = 1};
    union control control = {.room = {0}};
    if (n_fds) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(n_fds * sizeof *fds),
                                          .cmsg_level = SOL_SOCKET,
                                          .cmsg_type = SCM_RIGHTS};
        memcpy(control.room + CMSG_LEN(0), fds, n_fds * sizeof *fds);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(n_fds * sizeof *fds);
    }
    return TEMP_FAILURE_RETRY(sendmsg(channel, &header, MSG_NOSIGNAL)) >= 0 ||
           channel_failed(err, errno);
}

static void take_fds(struct msghdr *header, int *fds, size_t n_wanted)
{
    struct cmsghdr *control = CMSG_FIRSTHDR(header);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return;
    for (size_t i = 0; i < (control->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(control) + i * sizeof fd, sizeof fd);
        if (i < n_wanted)
            fds[i] = fd;
        else
            close(fd);
    }
}

static ssize_t receive_packet(int channel, struct msghdr *header, int timeout_ms)
{
    struct pollfd wait = {.fd = channel, .events = POLLIN};
    if (timeout_ms && TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms)) < 0)
        return -1;
    int flags = MSG_DONTWAIT | MSG_CMSG_CLOEXEC;
    ssize_t size = recvmsg(channel, header, flags);
    /* A peer that left a packet of ours unread gives this once, ahead of its own last words. */
    return size < 0 && errno == ECONNRESET ? recvmsg(channel, header, flags) : size;
}

void *channel_receive(int channel, const ProtobufCMessageDescriptor *type, int *fds, size_t n_fds,
                      int timeout_ms, struct error *err)
{
    for (size_t i = 0; i < n_fds; i++)
        fds[i] = -1;
    struct iovec body = {packet, sizeof packet};
    union control control;
    struct msghdr header = {.msg_iov = &body,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size = receive_packet(channel, &header, timeout_ms);
    if (size <= 0) {
        channel_failed(err, size ? errno : EPIPE);
        return NULL;
    }

    void *message = NULL;
    if (header.msg_flags & MSG_TRUNC)
        channel_failed(err, EMSGSIZE);
    else
        message = message_unpack(type, packet + 1, (size_t)size - 1, err);
    take_fds(&header, fds, message ? n_fds : 0);
    return message;
}
