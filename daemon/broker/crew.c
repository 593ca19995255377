#include "broker/crew.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "ipc/child.h"
#include "ipc/sandbox.h"

enum {
    SEND_TIMEOUT_S = 10,
    MAX_USAGES_HELD = 64,
};

struct crew {
    struct ev_loop *loop;
    struct crew_callbacks callbacks;
    char *limits;
    int gauges;
    int channel;
    ev_io queries;
    ev_child worker; /* each is active until its process has been reaped */
    ev_child namer;
    GPtrArray *usages; /* which go with the next notice */
    bool stalled;
};

static void dismiss(const ev_child *child)
{
    if (ev_is_active(child) && !ev_is_pending(child))
        kill(child->pid, SIGKILL);
}

static void on_query(struct ev_loop *loop, ev_io *watcher, G_GNUC_UNUSED int events)
{
    struct crew *crew = watcher->data;
    struct error err;
    OWNED_MESSAGE(Ipc__Query) query =
        channel_receive(crew->channel, &ipc__query__descriptor, NULL, 0, 0, &err);
    if (query)
        crew->callbacks.on_query(crew->callbacks.context, query);
    else
        ev_io_stop(loop, watcher);
}

static void on_child_exit(struct ev_loop *loop, ev_child *watcher, G_GNUC_UNUSED int events)
{
    struct crew *crew = watcher->data;
    ev_child_stop(loop, watcher);
    if (watcher != &crew->worker)
        return;
    struct error err;
    if (crew->stalled)
        error_set(&err, ERROR_TIMEOUT, 0, "a filesystem of the target's may be hung",
                  "pcd's worker stopped responding");
    else
        child_failed("worker", watcher->rstatus, &err);
    /* Those are how GLib gives up, and how a stack fails to grow. */
    int number = WIFSIGNALED(watcher->rstatus) ? WTERMSIG(watcher->rstatus) : 0;
    if (number == SIGTRAP || number == SIGABRT || number == SIGSEGV)
        error_hint(&err, "it may have run out of memory: record less at once, or raise "
                         "`worker-memory` in pcd.conf's [limits]; pcd's log may say more");
    crew->callbacks.on_exit(crew->callbacks.context, watcher->rstatus ? &err : NULL);
}

/* Gives our end of the channel. */
static int start(struct crew *crew, const char *role, ev_child *child, struct error *err)
{
    OWNED_SOCKET_PAIR channel = NO_SOCKET_PAIR;
    if (!socket_pair_open(&channel, SOCK_SEQPACKET, err))
        return -1;
    pid_t pid = child_start(role, crew->limits, (int[]){channel.theirs, crew->gauges},
                            child == &crew->worker ? 2 : 1, err);
    if (pid < 0)
        return -1;
    ev_child_init(child, on_child_exit, pid, 0);
    child->data = crew;
    ev_child_start(crew->loop, child);
    return MOVE_FD(channel.ours);
}

struct crew *crew_new(struct ev_loop *loop, const Ipc__Limits *limits, int gauges,
                      struct crew_callbacks callbacks, struct error *err)
{
    OWNED(crew) crew = g_new0(struct crew, 1);
    crew->loop = loop;
    crew->usages = g_ptr_array_new_with_free_func(g_free);
    crew->callbacks = callbacks;
    crew->gauges = gauges;
    crew->limits = sandbox_limits(limits->worker_memory_bytes, limits->worker_files);
    crew->channel = start(crew, "worker", &crew->worker, err);
    if (crew->channel < 0)
        return NULL;
    struct timeval timeout = {.tv_sec = SEND_TIMEOUT_S};
    setsockopt(crew->channel, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    ev_io_init(&crew->queries, on_query, crew->channel, EV_READ);
    crew->queries.data = crew;
    ev_io_start(loop, &crew->queries);
    return MOVE(crew);
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    dismiss(&crew->worker);
    dismiss(&crew->namer);
    ev_child_stop(crew->loop, &crew->worker);
    ev_child_stop(crew->loop, &crew->namer);
    ev_io_stop(crew->loop, &crew->queries);
    fd_close(&crew->channel);
    g_ptr_array_unref(crew->usages);
    g_free(crew->limits);
    g_free(crew);
}

static void abandon(struct crew *crew)
{
    crew->stalled = true;
    dismiss(&crew->worker);
}

void crew_send(struct crew *crew, const Ipc__ToWorker *message, int fd)
{
    Ipc__ToWorker laden = *message;
    if (message->body_case != IPC__TO_WORKER__BODY_ANSWER) {
        laden.usages = (Pcd__Usage **)crew->usages->pdata;
        laden.n_usages = crew->usages->len;
    }
    struct error err;
    if (!crew->stalled && !channel_send(crew->channel, &laden.base, &fd, fd >= 0, &err) &&
        err.kind != ERROR_CLOSED)
        abandon(crew);
    g_ptr_array_remove_range(crew->usages, 0, (guint)laden.n_usages);
}

void crew_tick(struct crew *crew)
{
    crew_send(crew,
              &(Ipc__ToWorker)WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_TICK, tick, true), -1);
}

void crew_forward_usage(struct crew *crew, const Pcd__Usage *usage)
{
    g_ptr_array_add(crew->usages, g_memdup2(usage, sizeof *usage));
    if (crew->usages->len == MAX_USAGES_HELD)
        crew_tick(crew);
}

void crew_forward(struct crew *crew, const Pcd__Frame *frame)
{
    Ipc__ToWorker message =
        WITH_BODY(ipc__to_worker, IPC__TO_WORKER__BODY_FORWARD, forward, (Pcd__Frame *)frame);
    crew_send(crew, &message, -1);
}

void crew_forward_warning(struct crew *crew, Pcd__Warning *warning)
{
    crew_forward(crew,
                 &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_WARNING, warning, warning));
    message_free(warning);
}

int crew_start_namer(struct crew *crew, struct error *err)
{
    dismiss(&crew->namer);
    ev_child_stop(crew->loop, &crew->namer);
    return start(crew, "namer", &crew->namer, err);
}
