#include "server/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "base/io.h"

struct transport {
    int in_fd;
    int out_fd;
    /* Standard input and output may be shared with a shell, which wants them back as they were. */
    int in_flags;
    int out_flags;
    char caller[32];
};

static struct transport *transport_new(int in_fd, int out_fd)
{
    struct transport *transport = g_new0(struct transport, 1);
    transport->in_fd = in_fd;
    transport->out_fd = out_fd;
    transport->in_flags = fcntl(in_fd, F_GETFL);
    transport->out_flags = fcntl(out_fd, F_GETFL);
    fcntl(in_fd, F_SETFL, transport->in_flags | O_NONBLOCK);
    fcntl(out_fd, F_SETFL, transport->out_flags | O_NONBLOCK);
    return transport;
}

struct transport *transport_accept(int listener_fd)
{
    OWNED_FD fd = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return NULL;
    int both = MOVE_FD(fd);
    struct transport *transport = transport_new(both, both);
    snprintf(transport->caller, sizeof transport->caller, "uid %u", peer.uid);
    return transport;
}

struct transport *transport_over_stdio(int in_fd, int out_fd)
{
    struct transport *transport = transport_new(in_fd, out_fd);
    g_strlcpy(transport->caller, "stdio", sizeof transport->caller);
    return transport;
}

void transport_free(struct transport *transport)
{
    if (!transport)
        return;
    fcntl(transport->in_fd, F_SETFL, transport->in_flags);
    fcntl(transport->out_fd, F_SETFL, transport->out_flags);
    if (transport->out_fd != transport->in_fd)
        close(transport->out_fd);
    close(transport->in_fd);
    g_free(transport);
}

int transport_read_fd(const struct transport *transport)
{
    return transport->in_fd;
}

int transport_write_fd(const struct transport *transport)
{
    return transport->out_fd;
}

bool transport_read(struct transport *transport, struct frame_reader *into)
{
    ssize_t n = frame_reader_read(into, transport->in_fd);
    return n > 0 || (n < 0 && (errno == EAGAIN || errno == EINTR));
}

bool transport_write(struct transport *transport, GByteArray *pending)
{
    return io_write_some(transport->out_fd, pending);
}

const char *transport_caller(const struct transport *transport)
{
    return transport->caller;
}
