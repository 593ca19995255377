#include "server/server.h"

#include <fcntl.h>

#include "ipc/channel.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "server/connection.h"

struct server {
    struct connection_pool pool;
    GPtrArray *listeners; /* of ev_io */
};

static void on_client(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct transport *transport = transport_accept(watcher->fd);
    if (transport)
        connection_start(watcher->data, transport);
}

static void on_entrance(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct server *server = watcher->data;
    struct error err;
    int fds[2];
    OWNED_MESSAGE(Ipc__Entrance) entrance =
        channel_receive(watcher->fd, &ipc__entrance__descriptor, fds, COUNT_OF(fds), 0, &err);
    if (!entrance) {
        ev_break(loop, EVBREAK_ALL);
    } else if (entrance->stdio) {
        server->pool.private = true;
        connection_start(&server->pool, transport_over_stdio(fds[0], fds[1]));
    } else {
        ev_io *listener = g_new0(ev_io, 1);
        g_ptr_array_add(server->listeners, listener);
        fcntl(fds[0], F_SETFL, O_NONBLOCK);
        ev_io_init(listener, on_client, fds[0], EV_READ);
        listener->data = &server->pool;
        ev_io_start(loop, listener);
    }
}

bool server_run(G_GNUC_UNUSED const char *argument, struct error *err)
{
    if (!sandbox_drop_privileges(err))
        return false;
    struct server server = {
        .pool = {.loop = ev_loop_new(EVFLAG_NOENV | EVBACKEND_POLL),
                 .supervisor = CHILD_FIRST_FD,
                 .connections = g_hash_table_new_full(NULL, NULL, connection_free, NULL)},
        .listeners = g_ptr_array_new_with_free_func(g_free),
    };
    fcntl(server.pool.supervisor, F_SETFL, O_NONBLOCK);
    ev_io entrances = {.data = &server};
    ev_io_init(&entrances, on_entrance, server.pool.supervisor, EV_READ);
    ev_io_start(server.pool.loop, &entrances);
    ev_run(server.pool.loop, 0);

    g_hash_table_unref(server.pool.connections);
    ev_loop_destroy(server.pool.loop);
    g_ptr_array_unref(server.listeners);
    return true;
}
