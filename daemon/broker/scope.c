#include "broker/scope.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "broker/procfs.h"
#include "ipc/match.h"

struct scope {
    const Ipc__Grant *grant;
    int caller_fd;
    char *own_id; /* on the self socket */
};

/* A cgroup's name proves nothing: anyone with a cgroup of their own can choose it. The engine has
 * to confirm that the container of that ID really runs there. */
static bool confirm_own_container(const struct scope *scope, const char *engine_addresses)
{
    struct error ignored; /* it may name a neighbour */
    OWNED(cgroup) cgroup = cgroup_of_container(scope->caller_fd, scope->own_id);
    OWNED(engine) engine = cgroup ? engine_new(engine_addresses, &ignored) : NULL;
    OWNED_MESSAGE(Pcd__Container) container =
        engine ? engine_find(engine, scope->own_id, &ignored) : NULL;
    OWNED_FD first = procfs_open(container ? (pid_t)container->pid : 0);
    return first >= 0 && cgroup_holds(cgroup, first);
}

/* Both ends of a Unix connection are in the network namespace of the side that made it. So a
 * process elsewhere, which was given the caller's PID before the server came to look, is told
 * apart. */
static bool may_have_connected(int proc_fd, uint64_t socket)
{
    g_autoptr(FILE) sockets = fdopen(openat(proc_fd, "net/unix", O_RDONLY | O_CLOEXEC), "r");
    g_autofree char *line = NULL;
    for (size_t room = 0; sockets && getline(&line, &room, sockets) > 0;)
        if (procfs_socket_inode(line) == socket)
            return true;
    return false;
}

struct scope *scope_new(const Ipc__Grant *grant, int peer_pidfd, const char *engine_addresses,
                        struct error *err)
{
    OWNED(scope) scope = g_new0(struct scope, 1);
    scope->grant = grant;
    scope->caller_fd = procfs_open((pid_t)grant->peer_pid);
    /* Asked second: if the caller still has that PID, the folder is the caller's. */
    if (peer_pidfd >= 0 && procfs_pid_of(peer_pidfd) != (pid_t)grant->peer_pid)
        fd_close(&scope->caller_fd);
    if (!grant->only_self)
        return MOVE(scope);

    if (grant->doubted_socket && !may_have_connected(scope->caller_fd, grant->doubted_socket))
        fd_close(&scope->caller_fd);
    scope->own_id = cgroup_container_id(scope->caller_fd);
    if (scope->own_id && confirm_own_container(scope, engine_addresses))
        return MOVE(scope);
    error_set(err, ERROR_DENIED, 0, "outside a container, use pcd's main socket",
              "this socket serves only the caller's own container, and pcd sees it in none");
    return NULL;
}

void scope_free(struct scope *scope)
{
    if (!scope)
        return;
    fd_close(&scope->caller_fd);
    g_free(scope->own_id);
    g_free(scope);
}

bool scope_is_everything(const struct scope *scope)
{
    return !scope->grant->only_self && match_grant(scope->grant, NULL);
}

bool scope_hides_pids(const struct scope *scope)
{
    return scope->grant->only_self;
}

bool scope_holds(const struct scope *scope, const Pcd__Container *container)
{
    return (!scope->own_id || strcmp(container->id, scope->own_id) == 0) &&
           match_grant(scope->grant, container);
}

int scope_caller(const struct scope *scope)
{
    return scope->caller_fd;
}

static bool is_visible(const void *scope, const Pcd__Container *container)
{
    return scope_holds(scope, container);
}

struct engine *scope_engine(const struct scope *scope, const char *addresses, struct error *err)
{
    struct engine *engine = engine_new(addresses, err);
    if (engine)
        engine_set_filter(engine, is_visible, scope);
    return engine;
}
