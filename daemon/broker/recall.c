#include "broker/recall.h"

#include <poll.h>
#include <sys/socket.h>

#include "broker/cgroup.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"

/* On the self socket, only the ID that the scope has confirmed will do. */
static char *own_id(const struct brief *brief)
{
    Pcd__Container own = PCD__CONTAINER__INIT;
    own.id = cgroup_container_id(scope_caller(brief->scope));
    if (own.id && brief->grant->only_self && !scope_holds(brief->scope, &own))
        g_free(MOVE(own.id));
    return own.id ? own.id : g_strdup("");
}

bool recall_run(const struct brief *brief, const Pcd__RecallRequest *request, struct error *err)
{
    if (brief->store < 0)
        return error_set(err, ERROR_UNSUPPORTED, 0,
                         "give [recorder] a scope in /etc/pcd/pcd.conf, and start or reload the "
                         "service; `man pcd` has the keys",
                         "this pcd's flight recorder is off");
    g_autofree char *id = own_id(brief);
    Ipc__Recall recall = IPC__RECALL__INIT;
    recall.request = (Pcd__RecallRequest *)request;
    recall.grant = (Ipc__Grant *)brief->grant;
    recall.own_id = id;
    g_autofree char *host = recall.host = g_utf8_make_valid(g_get_host_name(), -1);
    OWNED_SOCKET_PAIR link = NO_SOCKET_PAIR;
    if (!socket_pair_open(&link, SOCK_SEQPACKET, err) ||
        !channel_send(link.ours, &recall.base, NULL, 0, err))
        return false;
    const Ipc__Limits *limits = brief->grant->limits;
    g_autofree char *bounds = sandbox_limits(limits->worker_memory_bytes, limits->worker_files);
    pid_t pid =
        child_start("recaller", bounds, (int[]){link.theirs, brief->stream, brief->store}, 3, err);
    fd_close(&link.theirs);
    if (pid < 0)
        return false;

    struct pollfd waits[] = {{link.ours, POLLIN, 0}, {brief->orders, 0, 0}};
    poll(waits, COUNT_OF(waits), -1);
    if (!waits[0].revents)
        return error_set(err, ERROR_CLOSED, 0, NULL, "the client has gone");
    return child_await("recaller", pid, link.ours, err);
}
