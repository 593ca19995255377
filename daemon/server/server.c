#include "server/server.h"

#include <fcntl.h>

#include "ipc/channel.h"
#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/sandbox.h"
#include "server/door.h"

struct server {
    struct connection_pool pool;
    GPtrArray *doors;
    ev_io recorder;
};

static void close_hatch(struct server *server)
{
    if (!ev_is_active(&server->recorder))
        return;
    ev_io_stop(server->pool.loop, &server->recorder);
    close(server->recorder.fd);
}

static void on_recorder(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    struct server *server = watcher->data;
    struct error err;
    int fd;
    OWNED_MESSAGE(Ipc__Knock) knock =
        channel_receive(watcher->fd, &ipc__knock__descriptor, &fd, 1, 0, &err);
    if (!knock)
        close_hatch(server);
    else if (fd >= 0)
        connection_start(&server->pool, peer_of_recorder(fd), NULL);
}

static void add_entrance(struct server *server, const Ipc__Entrance *entrance, const int *fds)
{
    if (entrance->kind == IPC__ENTRANCE__KIND__STDIO) {
        server->pool.private = true;
        connection_start(&server->pool, peer_over_stdio(fds[0], fds[1], entrance), NULL);
    } else if (entrance->kind == IPC__ENTRANCE__KIND__RECORDER) {
        close_hatch(server);
        ev_io_init(&server->recorder, on_recorder, fds[0], EV_READ);
        server->recorder.data = server;
        ev_io_start(server->pool.loop, &server->recorder);
    } else {
        g_ptr_array_add(server->doors, door_new(&server->pool, entrance, fds[0]));
    }
}

static void on_supervisor(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct server *server = watcher->data;
    struct error err;
    int fds[2];
    OWNED_MESSAGE(Ipc__ToServer) message =
        channel_receive(watcher->fd, &ipc__to_server__descriptor, fds, COUNT_OF(fds), 0, &err);
    if (!message) {
        ev_break(loop, EVBREAK_ALL);
    } else if (message->body_case == IPC__TO_SERVER__BODY_CONFIG) {
        policy_free(server->pool.policy);
        server->pool.policy = policy_new(message->config);
    } else if (message->body_case == IPC__TO_SERVER__BODY_ENTRANCE) {
        add_entrance(server, message->entrance, fds);
    } else {
        Ipc__ToSupervisor pong =
            WITH_BODY(ipc__to_supervisor, IPC__TO_SUPERVISOR__BODY_PONG, pong, true);
        channel_send(watcher->fd, &pong.base, NULL, 0, &err);
    }
}

bool server_run(G_GNUC_UNUSED const char *argument, struct error *err)
{
    gauges_join(CHILD_FIRST_FD + 1);
    close(CHILD_FIRST_FD + 1);
    if (!sandbox_drop_privileges(err))
        return false;
    struct server server = {
        .pool = {.loop = ev_loop_new(EVFLAG_NOENV | EVBACKEND_POLL),
                 .supervisor = CHILD_FIRST_FD,
                 .connections = g_hash_table_new_full(NULL, NULL, connection_free, NULL)},
        .doors = g_ptr_array_new_with_free_func(door_free),
    };
    fcntl(server.pool.supervisor, F_SETFL, O_NONBLOCK);
    ev_io messages = {.data = &server};
    ev_io_init(&messages, on_supervisor, server.pool.supervisor, EV_READ);
    ev_set_priority(&messages, EV_MAXPRI); /* a reload holds for every client that came after it */
    ev_io_start(server.pool.loop, &messages);
    ev_run(server.pool.loop, 0);

    g_hash_table_unref(server.pool.connections);
    g_ptr_array_unref(server.doors);
    ev_loop_destroy(server.pool.loop);
    policy_free(server.pool.policy);
    return true;
}
