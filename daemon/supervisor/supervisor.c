#include "supervisor/supervisor.h"

#include <ev.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "ipc/child.h"
#include "ipc/gauges.h"
#include "ipc/service.h"
#include "supervisor/brokers.h"
#include "supervisor/entrances.h"
#include "supervisor/metrics_post.h"
#include "supervisor/recorder_post.h"

struct supervisor {
    const struct settings *settings;
    const struct entrances *entrances;
    struct brokers *brokers;
    struct recorder_post *recorder;
    int gauges;
    char *engines;
    int channel;
    int server_status;
};

static void on_server_message(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    const struct supervisor *supervisor = watcher->data;
    struct error err;
    int fds[2];
    OWNED_MESSAGE(Ipc__ToSupervisor) message =
        channel_receive(watcher->fd, &ipc__to_supervisor__descriptor, fds, COUNT_OF(fds), 0, &err);
    OWNED_FD orders = fds[0];
    OWNED_FD stream = fds[1];
    if (!message && err.kind == ERROR_CLOSED)
        ev_io_stop(loop, watcher);
    if (!message)
        return;
    const int given[] = {orders, stream, supervisor->gauges,
                         recorder_post_store(supervisor->recorder)};
    if (message->body_case == IPC__TO_SUPERVISOR__BODY_PONG)
        service_notify("WATCHDOG=1");
    else if (message->body_case == IPC__TO_SUPERVISOR__BODY_DISMISS)
        brokers_dismiss(supervisor->brokers, message->dismiss);
    /* The server sees a failure as the end of the stream. */
    else if (orders >= 0 && stream >= 0 &&
             !brokers_start(supervisor->brokers, message->start, supervisor->engines, given, &err))
        error_print(&err, "pcd");
}

/* The watchdog is fed only when the server answers, since that is the loop that clients need. */
static void on_watchdog_due(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *watcher,
                            G_GNUC_UNUSED int events)
{
    const struct supervisor *supervisor = watcher->data;
    Ipc__ToServer ping = WITH_BODY(ipc__to_server, IPC__TO_SERVER__BODY_PING, ping, true);
    channel_send(supervisor->channel, &ping.base, NULL, 0, &(struct error){0});
}

static void on_server_exit(struct ev_loop *loop, ev_child *watcher, G_GNUC_UNUSED int events)
{
    struct supervisor *supervisor = watcher->data;
    /* A service manager may signal us all at once. */
    bool was_told = WIFSIGNALED(watcher->rstatus) && WTERMSIG(watcher->rstatus) == SIGTERM;
    supervisor->server_status = was_told ? 0 : watcher->rstatus;
    ev_break(loop, EVBREAK_ALL);
}

static bool apply(struct supervisor *supervisor, Ipc__Config *config, struct error *err)
{
    entrances_complete(supervisor->entrances, config);
    config->logs_to_journal = g_getenv("JOURNAL_STREAM") && !isatty(STDERR_FILENO);
    Ipc__ToServer message = WITH_BODY(ipc__to_server, IPC__TO_SERVER__BODY_CONFIG, config, config);
    if (!recorder_post_prepare(supervisor->recorder, config, err) ||
        !channel_send(supervisor->channel, &message.base, NULL, 0, err))
        return false;
    const char *flag = supervisor->settings->docker_host;
    g_free(supervisor->engines);
    supervisor->engines = engine_addresses(flag ? flag : config->docker_host);
    recorder_post_apply(supervisor->recorder, config, supervisor->channel);
    return true;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, G_GNUC_UNUSED int events)
{
    struct supervisor *supervisor = watcher->data;
    if (watcher->signum != SIGHUP || supervisor->settings->stdio) {
        ev_break(loop, EVBREAK_ALL);
        return;
    }
    struct error err;
    OWNED_MESSAGE(Ipc__Config) config = settings_load(supervisor->settings, &err);
    if (config && apply(supervisor, config, &err)) {
        if (!entrances_check(supervisor->entrances, config, &err))
            error_print(&err, "pcd");
        fputs("pcd: reloaded the config\n", stderr);
    } else {
        error_prefix(&err, "keeping the old config");
        error_print(&err, "pcd");
    }
}

static void watch(struct ev_loop *loop, struct supervisor *supervisor, pid_t server)
{
    ev_io messages = {.data = supervisor};
    ev_child server_exit = {.data = supervisor};
    ev_timer watchdog = {.data = supervisor};
    ev_io_init(&messages, on_server_message, supervisor->channel, EV_READ);
    ev_child_init(&server_exit, on_server_exit, server, 0);
    ev_timer_init(&watchdog, on_watchdog_due, 0,
                  clock_seconds(service_watchdog_us() * NS_PER_US) / 3);
    ev_io_start(loop, &messages);
    ev_child_start(loop, &server_exit);
    if (!supervisor->settings->stdio) {
        ev_timer_again(loop, &watchdog);
        service_notify("READY=1");
    }
    ev_run(loop, 0);
}

static bool supervise(const struct settings *settings, Ipc__Config *config, struct error *err)
{
    struct ev_loop *loop = ev_default_loop(EVFLAG_NOENV | EVBACKEND_POLL);
    OWNED(brokers) brokers = brokers_new(loop);
    struct supervisor supervisor = {.settings = settings, .brokers = brokers};
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
    ev_signal signals[COUNT_OF(caught)];
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        ev_signal_init(&signals[i], on_signal, caught[i]);
        signals[i].data = &supervisor;
        ev_signal_start(loop, &signals[i]);
    }

    OWNED(entrances) entrances = entrances_new(settings, config, err);
    OWNED_SOCKET_PAIR channel = NO_SOCKET_PAIR;
    if (!entrances || !entrances_check(entrances, config, err) ||
        !socket_pair_open(&channel, SOCK_SEQPACKET, err))
        return false;
    OWNED_FD gauges = gauges_create(err);
    bool has_metrics = *config->metrics_address;
    OWNED(metrics_post) metrics =
        gauges >= 0 && has_metrics ? metrics_post_new(loop, config, gauges, err) : NULL;
    if (gauges < 0 || (has_metrics && !metrics))
        return false;
    gauges_join(gauges);
    pid_t server = child_start("server", NULL, (int[]){channel.theirs, gauges}, 2, err);
    fd_close(&channel.theirs);
    OWNED(recorder_post) recorder = recorder_post_new(loop, gauges);
    supervisor.recorder = recorder;
    supervisor.gauges = gauges;
    supervisor.entrances = entrances;
    supervisor.channel = channel.ours;
    bool ok = server > 0 && apply(&supervisor, config, err) &&
              entrances_send(entrances, channel.ours, err);
    if (ok)
        watch(loop, &supervisor, server);
    g_free(supervisor.engines);
    return ok &&
           (!supervisor.server_status || child_failed("server", supervisor.server_status, err));
}

bool supervisor_run(int argc, char **argv, struct error *err)
{
    OWNED(settings) settings = settings_new(argc, argv, err);
    if (!settings || settings->done)
        return settings;
    OWNED_MESSAGE(Ipc__Config) config = settings_load(settings, err);
    if (!config || !metrics_post_check(config, err))
        return false;
    if (!settings->only_checks)
        return supervise(settings, config, err);
    fputs("pcd: the config is good\n", stderr);
    return true;
}
