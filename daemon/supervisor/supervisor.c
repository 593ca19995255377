#include "supervisor/supervisor.h"

#include <ev.h>
#include <stdio.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "ipc/channel.h"
#include "ipc/child.h"
#include "supervisor/listener.h"
#include "supervisor/settings.h"

struct supervisor {
    const struct settings *settings;
    int channel;
    int server_status;
};

static void on_server_message(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    const struct supervisor *supervisor = watcher->data;
    struct error err;
    int fds[2];
    OWNED_MESSAGE(Ipc__StartBroker) message =
        channel_receive(watcher->fd, &ipc__start_broker__descriptor, fds, COUNT_OF(fds), 0, &err);
    OWNED_FD orders = fds[0];
    OWNED_FD stream = fds[1];
    if (!message && err.kind == ERROR_CLOSED)
        ev_io_stop(loop, watcher);
    /* The server sees a failure as the end of the stream. The loop reaps the broker. */
    if (orders >= 0 && stream >= 0 &&
        child_start("broker", supervisor->settings->engines, fds, COUNT_OF(fds), &err) < 0)
        error_print(&err, "pcd");
}

static void on_server_exit(struct ev_loop *loop, ev_child *watcher, G_GNUC_UNUSED int events)
{
    struct supervisor *supervisor = watcher->data;
    supervisor->server_status = watcher->rstatus;
    ev_break(loop, EVBREAK_ALL);
}

static void on_signal(struct ev_loop *loop, G_GNUC_UNUSED ev_signal *watcher,
                      G_GNUC_UNUSED int events)
{
    ev_break(loop, EVBREAK_ALL);
}

static bool send_entrance(int channel, const int *fds, bool stdio, struct error *err)
{
    Ipc__Entrance entrance = IPC__ENTRANCE__INIT;
    entrance.stdio = stdio;
    return channel_send(channel, &entrance.base, fds, stdio ? 2 : 1, err);
}

static bool listen_on(int channel, const char *url, GPtrArray *listeners, struct error *err)
{
    struct listener *listener = listener_new(url, err);
    if (!listener)
        return false;
    g_ptr_array_add(listeners, listener);
    int fd = listener_fd(listener);
    if (!send_entrance(channel, &fd, false, err))
        return false;
    fprintf(stderr, "pcd: listening on %s\n", url);
    return true;
}

static bool open_entrances(const struct supervisor *supervisor, GPtrArray *listeners,
                           struct error *err)
{
    if (supervisor->settings->stdio)
        return send_entrance(supervisor->channel, (int[]){STDIN_FILENO, STDOUT_FILENO}, true, err);

    const GPtrArray *addresses = supervisor->settings->addresses;
    for (guint i = 0; i < addresses->len; i++)
        if (!listen_on(supervisor->channel, addresses->pdata[i], listeners, err))
            return false;
    int n_passed = addresses->len ? 0 : sd_listen_fds(true);
    for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + n_passed; fd++) {
        /* Whoever can connect may profile, so only a socket with file permissions will do. */
        if (sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) <= 0)
            return error_set(err, ERROR_USAGE, 0, "give ListenStream= a path",
                             "systemd passed something other than a listening Unix socket");
        if (!send_entrance(supervisor->channel, &fd, false, err))
            return false;
    }
    return addresses->len || n_passed > 0 ||
           listen_on(supervisor->channel, WIRE_DEFAULT_ADDRESS, listeners, err);
}

static bool supervise(const struct settings *settings, struct error *err)
{
    struct ev_loop *loop = ev_default_loop(EVFLAG_NOENV | EVBACKEND_POLL);
    ev_signal interrupt;
    ev_signal terminate;
    ev_signal_init(&interrupt, on_signal, SIGINT);
    ev_signal_init(&terminate, on_signal, SIGTERM);
    ev_signal_start(loop, &interrupt);
    ev_signal_start(loop, &terminate);

    OWNED_SOCKET_PAIR channel = NO_SOCKET_PAIR;
    if (!socket_pair_open(&channel, SOCK_SEQPACKET, err))
        return false;
    pid_t server = child_start("server", NULL, &channel.theirs, 1, err);
    fd_close(&channel.theirs);
    struct supervisor supervisor = {.settings = settings, .channel = channel.ours};
    g_autoptr(GPtrArray) listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);
    if (server < 0 || !open_entrances(&supervisor, listeners, err))
        return false;

    ev_io messages = {.data = &supervisor};
    ev_child server_exit = {.data = &supervisor};
    ev_io_init(&messages, on_server_message, channel.ours, EV_READ);
    ev_child_init(&server_exit, on_server_exit, server, 0);
    ev_io_start(loop, &messages);
    ev_child_start(loop, &server_exit);
    if (!settings->stdio)
        sd_notify(false, "READY=1");
    ev_run(loop, 0);
    return !supervisor.server_status || child_failed("server", supervisor.server_status, err);
}

bool supervisor_run(int argc, char **argv, struct error *err)
{
    OWNED(settings) settings = settings_new(argc, argv, err);
    return settings && (settings->done || supervise(settings, err));
}
