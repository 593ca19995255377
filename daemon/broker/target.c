#include "broker/target.h"

#include <errno.h>

#include "broker/procfs.h"

struct target *target_of_cgroup(struct cgroup *cgroup, const char *name)
{
    struct target *target = g_new0(struct target, 1);
    target->kind = PCD__TARGET__KIND__CGROUP;
    target->name = g_utf8_make_valid(name, -1);
    target->cgroup = cgroup;
    target->proc_fd = -1;
    return target;
}

struct target *target_of_newborn(Pcd__Container *container, struct cgroup *cgroup)
{
    struct target *target = target_of_cgroup(cgroup, container->name);
    target->kind = PCD__TARGET__KIND__CONTAINER;
    target->container = container;
    target->is_newborn = true;
    return target;
}

struct target *target_of_container(Pcd__Container *container, int member_fd, struct error *err)
{
    OWNED(target) target =
        target_of_cgroup(cgroup_of_container(member_fd, container->id), container->name);
    target->kind = PCD__TARGET__KIND__CONTAINER;
    target->container = container;
    if (target->cgroup)
        return MOVE(target);
    error_set(err, ERROR_NOT_FOUND, 0,
              "if it is still running, run pcd in the engine's PID namespace (--pid host)",
              "the processes of container \"%s\" cannot be found", container->name);
    return NULL;
}

struct target *target_of_task(struct target *container, Pcd__Target__Kind kind, pid_t task,
                              bool with_children, struct error *err)
{
    OWNED(target) target = container ? container : target_of_cgroup(NULL, "");
    bool is_thread = kind == PCD__TARGET__KIND__THREAD;
    target->proc_fd = procfs_open(task);
    struct task_status status;
    if (!procfs_status(target->proc_fd, &status) || status.zombie) {
        target_not_found(kind, task, err);
        return NULL;
    }
    if (!is_thread && status.pid != task) {
        error_set(err, ERROR_FAILED, 0, NULL, "%d is a thread of process %d", task, status.pid);
        error_hint(err, "use --tid %d or --pid %d", task, status.pid);
        return NULL;
    }
    g_autofree char *name = procfs_name(target->proc_fd, task);
    g_autofree char *described =
        g_strdup_printf("%s (%s %d)", name, is_thread ? "tid" : "pid", task);
    g_free(target->name);
    target->name = g_utf8_make_valid(described, -1);
    target->kind = kind;
    target->task = task;
    target->pid = status.pid;
    target->with_children = with_children && !is_thread;
    return MOVE(target);
}

void target_free(struct target *target)
{
    if (!target)
        return;
    g_free(target->name);
    g_free(target->command);
    message_free(target->container);
    cgroup_free(target->cgroup);
    fd_close(&target->proc_fd);
    g_free(target);
}

static bool target_holds(const struct target *target, int proc_fd)
{
    if (target_is_cgroup(target))
        return cgroup_holds(target->cgroup, proc_fd);
    struct task_status status;
    if (!procfs_status(proc_fd, &status))
        return false;
    bool by_number = target->with_children ? procfs_descends_from(status.pid, target->pid)
                                           : status.pid == target->pid;
    /* Asked last: if the target is there now, its number has meant no one else meanwhile. */
    return by_number && procfs_status(target->proc_fd, &status);
}

int target_open_task(const struct target *target, pid_t tid)
{
    errno = 0;
    OWNED_FD proc_fd = procfs_open(tid);
    if (proc_fd >= 0 && target_holds(target, proc_fd))
        return MOVE_FD(proc_fd);
    errno = errno == EMFILE || errno == ENFILE ? errno : ESRCH;
    return -1;
}

bool target_was_entered_by(const struct target *target, int proc_fd)
{
    struct task_status status;
    if (!procfs_status(proc_fd, &status) || !target_holds(target, proc_fd))
        return false;
    OWNED_FD parent = procfs_open(status.parent);
    return !target_holds(target, parent);
}

bool target_covers(const struct target *outer, const struct target *inner)
{
    if (target_is_cgroup(inner))
        return target_is_cgroup(outer) && cgroup_contains(outer->cgroup, inner->cgroup);
    if (outer->kind == PCD__TARGET__KIND__THREAD)
        return inner->kind == outer->kind && inner->task == outer->task;
    return target_holds(outer, inner->proc_fd);
}

GArray *target_processes(const struct target *target)
{
    if (target_is_cgroup(target))
        return cgroup_processes(target->cgroup);
    if (target->with_children)
        return procfs_family(target->task);
    return g_array_append_val(g_array_new(false, false, sizeof(pid_t)), target->pid);
}

GArray *target_family(const struct target *target, pid_t pid)
{
    GArray *family = procfs_family(pid);
    for (guint i = family->len; i-- > 0;) {
        OWNED_FD proc_fd = target_open_task(target, g_array_index(family, pid_t, i));
        if (proc_fd < 0)
            g_array_remove_index(family, i);
    }
    return family;
}

bool target_is_alive(const struct target *target)
{
    struct task_status status;
    return procfs_status(target->proc_fd, &status) && !status.zombie;
}

bool target_not_found(Pcd__Target__Kind kind, pid_t task, struct error *err)
{
    return error_set(err, ERROR_NOT_FOUND, 0,
                     "give the number that pcd sees; --container-pid takes the container's own",
                     "there is no %s %d", kind == PCD__TARGET__KIND__THREAD ? "thread" : "process",
                     task);
}
