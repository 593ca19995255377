#include "broker/finder.h"

#include <string.h>

#include "broker/procfs.h"

/* Subscribes before anything is looked up, so that no start or end falls between the two. */
struct engine *finder_engine(struct finder *finder, struct error *err)
{
    if (!finder->engine) {
        OWNED(engine) engine =
            scope_engine(finder->brief->scope, finder->brief->engine_addresses, err);
        if (engine && engine_subscribe(engine, err))
            finder->engine = MOVE(engine);
    }
    return finder->engine;
}

static bool check_running(const Pcd__Container *container, struct error *err)
{
    if (strcmp(container->state, "paused") == 0) {
        error_set(err, ERROR_FAILED, 0, NULL, "container \"%s\" is paused", container->name);
        return error_hint(err, "`docker unpause %s` resumes it", container->name);
    }
    if (container->pid)
        return true;
    error_set(err, ERROR_FAILED, 0, NULL, "container \"%s\" is not running (its state is %s)",
              container->name, container->state);
    if (*container->pod || g_str_equal(container->state, "restarting"))
        return error_hint(err, "--wait begins at its next start");
    return error_hint(err, "`docker start %s` starts it", container->name);
}

static bool refuse_no_inherit(const struct finder *finder, const char *name, struct error *err)
{
    if (!finder->request->no_inherit)
        return false;
    error_set(err, ERROR_USAGE, 0, "name the process with --pid",
              "--no-inherit keeps only a target's first process, and that of %s is not known",
              name);
    return true;
}

/* Takes over `whole`. The caller gave no host PID, and on the self socket may learn none. */
static struct target *process_in(const struct finder *finder, struct target *whole, pid_t pid,
                                 struct error *err)
{
    struct target *target =
        target_of_task(whole, PCD__TARGET__KIND__PROCESS, pid, !finder->request->no_inherit, err);
    if (!target)
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "the process has just exited");
    else if (scope_hides_pids(finder->brief->scope))
        strrchr(target->name, '(')[-1] = '\0'; /* "NAME (pid N)" */
    return target;
}

/* Takes over `whole`. Under --no-inherit, a container stands for its first process. */
struct target *finder_apply_no_inherit(const struct finder *finder, struct target *whole,
                                       struct error *err)
{
    OWNED(target) target = whole;
    if (!target || !finder->request->no_inherit)
        return MOVE(target);
    pid_t first = (pid_t)target->container->pid;
    if (!first && refuse_no_inherit(finder, target->name, err))
        return NULL;
    return process_in(finder, MOVE(target), first, err);
}

static struct target *narrow_to_inner_pid(const struct finder *finder, struct target *whole,
                                          struct error *err)
{
    OWNED(target) target = whole;
    g_autoptr(GArray) pids = target_processes(target);
    struct task_status status;
    for (guint i = 0; i < pids->len; i++)
        if (procfs_status_of(g_array_index(pids, pid_t, i), &status) &&
            status.inner_pid == (pid_t)finder->request->container_pid)
            return process_in(finder, MOVE(target), status.pid, err);
    error_set(err, ERROR_NOT_FOUND, 0,
              *target->container->pod
                  ? "`pcctl stat --per-process` lists its processes, with numbers for --pid"
                  : "`docker top` lists its processes, with numbers for --pid",
              "container \"%s\" has no process %u", target->name, finder->request->container_pid);
    return NULL;
}

/* Takes over the container. */
struct target *finder_whole_container(Pcd__Container *container, struct error *err)
{
    OWNED_FD first = procfs_open((pid_t)container->pid);
    return target_of_container(container, first, err);
}

/* Takes over `whole`, which may be NULL. */
static struct target *narrow(struct finder *finder, struct target *whole, struct error *err)
{
    if (whole && finder->request->container_pid)
        return narrow_to_inner_pid(finder, whole, err);
    return finder_apply_no_inherit(finder, whole, err);
}

static const char *command_name(const Pcd__RecordRequest *request)
{
    for (size_t i = 0; i < request->n_targets; i++)
        if (request->targets[i]->kind == PCD__SELECTOR__KIND__COMMAND)
            return request->targets[i]->text;
    return NULL;
}

struct target *finder_by_name(struct finder *finder, const Pcd__Selector *selector,
                              struct error *err)
{
    struct engine *engine = finder_engine(finder, err);
    OWNED_MESSAGE(Pcd__Container) container =
        engine ? engine_find(engine, selector->text, err) : NULL;
    if (!container || !check_running(container, err))
        return NULL;
    const char *command = command_name(finder->request);
    if (!command && !finder->request->container_pid)
        g_ptr_array_add(finder->followed, g_strdup(container->name));
    struct target *target = finder_whole_container(MOVE(container), err);
    if (target && command)
        target->command = g_utf8_make_valid(command, -1);
    return command ? target : narrow(finder, target, err);
}

/* The engine, if there is one, only adds the name and the image. NULL if the task is in none. */
static struct target *container_around(struct finder *finder, int proc_fd)
{
    g_autofree char *id = cgroup_container_id(proc_fd);
    OWNED(cgroup) cgroup = id ? cgroup_of_container(proc_fd, id) : NULL;
    if (!cgroup)
        return NULL;
    struct error ignored;
    struct engine *engine = finder_engine(finder, &ignored);
    OWNED_MESSAGE(Pcd__Container) known = engine ? engine_find(engine, id, &ignored) : NULL;
    /* A container may name a cgroup of its own after another. */
    OWNED_FD first = procfs_open(known ? (pid_t)known->pid : 0);
    if (known && cgroup_holds(cgroup, first))
        return target_of_container(MOVE(known), proc_fd, &ignored);

    g_autofree char *short_id = g_strndup(id, SHORT_ID_LENGTH);
    Pcd__Container bare = PCD__CONTAINER__INIT;
    bare.id = id;
    bare.name = short_id;
    return target_of_container(message_copy(&bare.base), proc_fd, &ignored);
}

static bool is_in_scope(const struct finder *finder, const struct target *container)
{
    const struct scope *scope = finder->brief->scope;
    return scope_is_everything(scope) ||
           (container && container->container->pid && !scope_hides_pids(scope));
}

struct target *finder_by_member(struct finder *finder, const Pcd__Selector *selector,
                                struct error *err)
{
    OWNED_FD proc_fd = procfs_open((pid_t)selector->pid);
    OWNED(target) target = container_around(finder, proc_fd);
    if (proc_fd < 0 || !is_in_scope(finder, target)) {
        target_not_found(PCD__TARGET__KIND__PROCESS, (pid_t)selector->pid, err);
        return NULL;
    }
    if (!target)
        error_set(err, ERROR_NOT_FOUND, 0, "use --pid for a process on the host",
                  "process %u is not in a container", selector->pid);
    return finder_apply_no_inherit(finder, MOVE(target), err);
}

struct target *finder_by_self(struct finder *finder, G_GNUC_UNUSED const Pcd__Selector *selector,
                              struct error *err)
{
    const struct scope *scope = finder->brief->scope;
    OWNED(target) target = container_around(finder, scope_caller(scope));
    if (target && (scope_hides_pids(scope) || is_in_scope(finder, target)))
        return narrow(finder, MOVE(target), err);
    error_set(err, ERROR_NOT_FOUND, 0,
              "use --self inside a container that mounts the self socket of the host's pcd",
              "pcd sees the caller in no container");
    return NULL;
}

struct target *finder_by_cgroup(struct finder *finder, const Pcd__Selector *selector,
                                struct error *err)
{
    if (refuse_no_inherit(finder, selector->text, err))
        return NULL;
    bool is_unit = selector->kind == PCD__SELECTOR__KIND__UNIT;
    if (!scope_is_everything(finder->brief->scope)) {
        error_set(err, ERROR_DENIED, 0, "`pcctl ps` lists them",
                  "this caller may profile only certain containers");
        return NULL;
    }
    struct cgroup *cgroup =
        is_unit ? cgroup_of_unit(selector->text, err) : cgroup_at(selector->text, err);
    if (!cgroup)
        return NULL;
    const char *path = cgroup_path(cgroup);
    return target_of_cgroup(cgroup, is_unit ? strrchr(path, '/') + 1 : path);
}

static struct target *task_target(struct finder *finder, Pcd__Target__Kind kind, pid_t task,
                                  struct error *err)
{
    OWNED_FD proc_fd = procfs_open(task);
    OWNED(target) container = container_around(finder, proc_fd);
    if (is_in_scope(finder, container))
        return target_of_task(MOVE(container), kind, task, !finder->request->no_inherit, err);
    target_not_found(kind, task, err);
    return NULL;
}

struct target *finder_by_task(struct finder *finder, const Pcd__Selector *selector,
                              struct error *err)
{
    bool is_thread = selector->kind == PCD__SELECTOR__KIND__TID;
    return task_target(finder, is_thread ? PCD__TARGET__KIND__THREAD : PCD__TARGET__KIND__PROCESS,
                       (pid_t)selector->pid, err);
}

struct target *finder_by_command(struct finder *finder, const Pcd__Selector *selector,
                                 struct error *err)
{
    pid_t pid = procfs_pid_of(finder->brief->command_pidfd);
    struct target *target =
        pid > 0 ? task_target(finder, PCD__TARGET__KIND__PROCESS, pid, err) : NULL;
    if (target)
        target->command = g_utf8_make_valid(selector->text, -1);
    else
        error_set(
            err, ERROR_NOT_FOUND, 0,
            "use --host ssh://HOST to run it where pcd is, or --self to take in its container",
            "the command would run where this pcd cannot, or may not, sample it");
    return target;
}
