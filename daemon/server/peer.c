#include "server/peer.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "stream/address.h"

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77
#endif

static struct peer *peer_new(struct duplex *stream, const Ipc__Entrance *entrance)
{
    struct peer *peer = g_new0(struct peer, 1);
    peer->stream = stream;
    peer->listener = g_strdup(entrance->listener);
    peer->is_self = entrance->is_self;
    peer->pidfd = -1;
    return peer;
}

/* The pidfd lets the broker see that the PID has not passed to another process since. */
static void identify_local(struct peer *peer, int fd)
{
    struct ucred who = {.uid = geteuid()};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){sizeof who});
    peer->pid = who.pid;
    peer->caller = g_strdup_printf("uid %u", who.uid);
    peer->origin = g_strdup_printf("pid %d", who.pid);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERPIDFD, &peer->pidfd, &(socklen_t){sizeof peer->pidfd}) ==
        0)
        return;
    struct stat our_end;
    if (errno == ENOPROTOOPT && fstat(fd, &our_end) == 0) { /* before Linux 6.5 */
        peer->doubted_socket = our_end.st_ino;
        peer->pidfd = (int)syscall(SYS_pidfd_open, who.pid, 0);
    }
    if (peer->pidfd < 0 && errno != ENOSYS)
        peer->pid = 0;
}

struct peer *peer_accept(int listener_fd, const Ipc__Entrance *entrance,
                         const struct policy *policy)
{
    struct sockaddr_storage from;
    socklen_t from_size = sizeof from;
    OWNED_FD fd = accept4(listener_fd, (struct sockaddr *)&from, &from_size, SOCK_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autoptr(SSL) tls = NULL;
    if (entrance->kind == IPC__ENTRANCE__KIND__TLS) {
        SSL_CTX *context = policy_tls(policy, entrance->listener);
        tls = context ? SSL_new(context) : NULL;
        if (!tls || !SSL_set_fd(tls, fd))
            return NULL;
        SSL_set_accept_state(tls);
    }

    int both = MOVE_FD(fd);
    struct peer *peer = peer_new(duplex_new(both, both, MOVE(tls)), entrance);
    if (entrance->kind == IPC__ENTRANCE__KIND__UNIX) {
        identify_local(peer, both);
        return peer;
    }
    char host[NI_MAXHOST] = "";
    getnameinfo((struct sockaddr *)&from, from_size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    address_watch_link(both);
    peer->needs_token = true;
    peer->caller = g_strdup("no token");
    peer->origin = g_strdup(host);
    return peer;
}

struct peer *peer_over_stdio(int in_fd, int out_fd, const Ipc__Entrance *entrance)
{
    struct peer *peer = peer_new(duplex_new(in_fd, out_fd, NULL), entrance);
    identify_local(peer, in_fd);
    return peer;
}

struct peer *peer_of_recorder(int fd)
{
    Ipc__Entrance entrance = IPC__ENTRANCE__INIT;
    entrance.listener = POLICY_RECORDER;
    struct peer *peer = peer_new(duplex_new(fd, fd, NULL), &entrance);
    peer->caller = g_strdup("recorder");
    peer->origin = g_strdup("pcd");
    return peer;
}

void peer_free(struct peer *peer)
{
    duplex_free(peer->stream);
    fd_close(&peer->pidfd);
    g_free(peer->listener);
    g_free(peer->caller);
    g_free(peer->origin);
    g_free(peer);
}
