#include "server/door.h"

#include <errno.h>
#include <fcntl.h>

#define REST_S 0.1

struct door {
    struct connection_pool *pool;
    Ipc__Entrance *entrance;
    ev_io clients;
    ev_timer rest;
    int spare_fd; /* given up for a moment, to tell a client that there are no others */
};

static struct peer *accept_peer(const struct door *door)
{
    return peer_accept(door->clients.fd, door->entrance, door->pool->policy);
}

static bool turn_one_away(struct door *door)
{
    fd_close(&door->spare_fd);
    struct peer *peer = accept_peer(door);
    bool has_come = peer;
    struct error err;
    socket_pair_failed(EMFILE, &err);
    if (peer)
        connection_start(door->pool, peer, &err);
    door->spare_fd = fcntl(door->clients.fd, F_DUPFD_CLOEXEC, 0);
    return has_come;
}

static void on_client(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct door *door = watcher->data;
    struct peer *peer = accept_peer(door);
    if (peer) {
        connection_start(door->pool, peer, NULL);
    } else if (errno == EMFILE ? !turn_one_away(door)
                               : errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
        /* The client stays in the queue, and would wake us without end. */
        ev_io_stop(loop, watcher);
        ev_timer_again(loop, &door->rest);
    }
}

static void on_rested(struct ev_loop *loop, ev_timer *watcher, G_GNUC_UNUSED int events)
{
    ev_timer_stop(loop, watcher);
    ev_io_start(loop, &((struct door *)watcher->data)->clients);
}

struct door *door_new(struct connection_pool *pool, const Ipc__Entrance *entrance, int fd)
{
    struct door *door = g_new0(struct door, 1);
    door->pool = pool;
    door->entrance = message_copy(&entrance->base);
    door->spare_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ev_io_init(&door->clients, on_client, fd, EV_READ);
    ev_timer_init(&door->rest, on_rested, 0, REST_S);
    door->clients.data = door->rest.data = door;
    ev_io_start(pool->loop, &door->clients);
    return door;
}

void door_free(void *element)
{
    struct door *door = element;
    ev_io_stop(door->pool->loop, &door->clients);
    ev_timer_stop(door->pool->loop, &door->rest);
    close(door->clients.fd);
    fd_close(&door->spare_fd);
    message_free(door->entrance);
    g_free(door);
}
