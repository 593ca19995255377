#include "broker/scope.h"

#include <fnmatch.h>
#include <string.h>

#include "broker/procfs.h"

struct scope {
    const Ipc__Grant *grant;
    int caller_fd;
    /* On the self socket: */
    char *own_id;
    struct cgroup *own_cgroup;
};

struct scope *scope_new(const Ipc__Grant *grant, int peer_pidfd, struct error *err)
{
    OWNED(scope) scope = g_new0(struct scope, 1);
    scope->grant = grant;
    scope->caller_fd = procfs_open((pid_t)grant->peer_pid);
    /* Asked second: if the caller still has that PID, the folder is the caller's. */
    if (peer_pidfd >= 0 && procfs_pid_of(peer_pidfd) != (pid_t)grant->peer_pid)
        fd_close(&scope->caller_fd);
    if (!grant->only_self)
        return MOVE(scope);

    scope->own_id = cgroup_container_id(scope->caller_fd);
    scope->own_cgroup = scope->own_id ? cgroup_of_container(scope->caller_fd, scope->own_id) : NULL;
    if (scope->own_cgroup)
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
    cgroup_free(scope->own_cgroup);
    g_free(scope->own_id);
    g_free(scope);
}

/* With no container, only "all" matches. */
static bool matches(const char *term, const Pcd__Container *container)
{
    const char *colon = strchr(term, ':');
    if (!colon || !container)
        return strcmp(term, "all") == 0;
    if (g_str_has_prefix(term, "container:"))
        return fnmatch(colon + 1, container->name, 0) == 0;
    if (g_str_has_prefix(term, "label:"))
        return engine_has_label(container, colon + 1);
    return g_strcmp0(engine_label(container, "io.kubernetes.pod.namespace"), colon + 1) == 0;
}

static bool is_in_every_scope(const Ipc__Grant *grant, const Pcd__Container *container)
{
    for (size_t i = 0; i < grant->n_scopes; i++) {
        bool is_in = false;
        for (size_t j = 0; j < grant->scopes[i]->n_terms; j++)
            is_in |= matches(grant->scopes[i]->terms[j], container);
        if (!is_in)
            return false;
    }
    return true;
}

bool scope_is_everything(const struct scope *scope)
{
    return !scope->grant->only_self && is_in_every_scope(scope->grant, NULL);
}

bool scope_hides_pids(const struct scope *scope)
{
    return scope->grant->only_self;
}

bool scope_holds(const struct scope *scope, const Pcd__Container *container)
{
    if (scope->own_id) {
        /* The ID is not enough: a container may name a cgroup of its own after another. */
        OWNED_FD first = procfs_open((pid_t)container->pid);
        if (strcmp(container->id, scope->own_id) != 0 ||
            (container->pid && !cgroup_holds(scope->own_cgroup, first)))
            return false;
    }
    return is_in_every_scope(scope->grant, container);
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
