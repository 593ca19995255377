#include "broker/selection.h"

#include <string.h>

#include "broker/procfs.h"
#include "ipc/request.h"

struct selection {
    const Pcd__RecordRequest *request;
    const struct brief *brief;
    struct engine *engine;
    GPtrArray *followed; /* the names of containers whose restarts are selected */
    GPtrArray *misses;
};

struct selection *selection_new(const struct brief *brief)
{
    struct selection *selection = g_new0(struct selection, 1);
    selection->request = brief->request;
    selection->followed = g_ptr_array_new_with_free_func(g_free);
    selection->misses = g_ptr_array_new_with_free_func(g_free);
    selection->brief = brief;
    return selection;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    engine_free(selection->engine);
    g_ptr_array_unref(selection->misses);
    g_ptr_array_unref(selection->followed);
    g_free(selection);
}

struct engine *selection_engine(const struct selection *selection)
{
    return selection->engine;
}

const GPtrArray *selection_misses(const struct selection *selection)
{
    return selection->misses;
}

/* Subscribes before anything is looked up, so that no start or end falls between the two. */
static struct engine *need_engine(struct selection *selection, struct error *err)
{
    if (!selection->engine) {
        OWNED(engine) engine =
            scope_engine(selection->brief->scope, selection->brief->engine_addresses, err);
        if (engine && engine_subscribe(engine, err))
            selection->engine = MOVE(engine);
    }
    return selection->engine;
}

/* ---- Selectors that name one thing ---- */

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
    return error_hint(err, "`docker start %s` starts it", container->name);
}

static bool refuse_no_inherit(const struct selection *selection, const char *name,
                              struct error *err)
{
    if (!selection->request->no_inherit)
        return false;
    error_set(err, ERROR_USAGE, 0, "name the process with --pid",
              "--no-inherit keeps only a target's first process, and that of %s is not known",
              name);
    return true;
}

/* Takes over `whole`. Under --no-inherit, a container stands for its first process. */
static struct target *apply_no_inherit(const struct selection *selection, struct target *whole,
                                       struct error *err)
{
    OWNED(target) target = whole;
    if (!target || !selection->request->no_inherit)
        return MOVE(target);
    pid_t first = (pid_t)target->container->pid;
    if (!first && refuse_no_inherit(selection, target->name, err))
        return NULL;
    return target_of_task(MOVE(target), PCD__TARGET__KIND__PROCESS, first, false, err);
}

static struct target *narrow_to_inner_pid(const struct selection *selection, struct target *whole,
                                          struct error *err)
{
    OWNED(target) target = whole;
    g_autoptr(GArray) pids = target_processes(target);
    struct task_status status;
    for (guint i = 0; i < pids->len; i++)
        if (procfs_status_of(g_array_index(pids, pid_t, i), &status) &&
            status.inner_pid == (pid_t)selection->request->container_pid)
            return target_of_task(MOVE(target), PCD__TARGET__KIND__PROCESS, status.pid,
                                  !selection->request->no_inherit, err);
    error_set(err, ERROR_NOT_FOUND, 0, "`docker top` lists its processes, with numbers for --pid",
              "container \"%s\" has no process %u", target->name,
              selection->request->container_pid);
    return NULL;
}

/* Takes over the container. */
static struct target *whole_container(Pcd__Container *container, struct error *err)
{
    OWNED_FD first = procfs_open((pid_t)container->pid);
    return target_of_container(container, first, err);
}

/* Takes over `whole`, which may be NULL. */
static struct target *narrow(struct selection *selection, struct target *whole, struct error *err)
{
    if (whole && selection->request->container_pid)
        return narrow_to_inner_pid(selection, whole, err);
    return apply_no_inherit(selection, whole, err);
}

static const char *command_name(const Pcd__RecordRequest *request)
{
    for (size_t i = 0; i < request->n_targets; i++)
        if (request->targets[i]->kind == PCD__SELECTOR__KIND__COMMAND)
            return request->targets[i]->text;
    return NULL;
}

static struct target *by_name(struct selection *selection, const Pcd__Selector *selector,
                              struct error *err)
{
    struct engine *engine = need_engine(selection, err);
    OWNED_MESSAGE(Pcd__Container) container =
        engine ? engine_find(engine, selector->text, err) : NULL;
    if (!container || !check_running(container, err))
        return NULL;
    const char *command = command_name(selection->request);
    if (!command && !selection->request->container_pid)
        g_ptr_array_add(selection->followed, g_strdup(container->name));
    struct target *target = whole_container(MOVE(container), err);
    if (target && command)
        target->command = g_utf8_make_valid(command, -1);
    return command ? target : narrow(selection, target, err);
}

/* The engine, if there is one, only adds the name and the image. NULL if the task is in none. */
static struct target *container_around(struct selection *selection, int proc_fd)
{
    g_autofree char *id = cgroup_container_id(proc_fd);
    OWNED(cgroup) cgroup = id ? cgroup_of_container(proc_fd, id) : NULL;
    if (!cgroup)
        return NULL;
    struct error ignored;
    struct engine *engine = need_engine(selection, &ignored);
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

static bool is_in_scope(const struct selection *selection, const struct target *container)
{
    const struct scope *scope = selection->brief->scope;
    return scope_is_everything(scope) ||
           (container && container->container->pid && !scope_hides_pids(scope));
}

static struct target *by_member(struct selection *selection, const Pcd__Selector *selector,
                                struct error *err)
{
    OWNED_FD proc_fd = procfs_open((pid_t)selector->pid);
    OWNED(target) target = container_around(selection, proc_fd);
    if (proc_fd < 0 || !is_in_scope(selection, target)) {
        target_not_found(PCD__TARGET__KIND__PROCESS, (pid_t)selector->pid, err);
        return NULL;
    }
    if (!target)
        error_set(err, ERROR_NOT_FOUND, 0, "use --pid for a process on the host",
                  "process %u is not in a container", selector->pid);
    return apply_no_inherit(selection, MOVE(target), err);
}

static struct target *by_self(struct selection *selection,
                              G_GNUC_UNUSED const Pcd__Selector *selector, struct error *err)
{
    const struct scope *scope = selection->brief->scope;
    OWNED(target) target = container_around(selection, scope_caller(scope));
    if (target && (scope_hides_pids(scope) || is_in_scope(selection, target)))
        return narrow(selection, MOVE(target), err);
    error_set(err, ERROR_NOT_FOUND, 0,
              "use --self inside a container that mounts the self socket of the host's pcd",
              "pcd sees the caller in no container");
    return NULL;
}

static struct target *by_cgroup(struct selection *selection, const Pcd__Selector *selector,
                                struct error *err)
{
    if (refuse_no_inherit(selection, selector->text, err))
        return NULL;
    bool is_unit = selector->kind == PCD__SELECTOR__KIND__UNIT;
    if (!scope_is_everything(selection->brief->scope)) {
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

static struct target *task_target(struct selection *selection, Pcd__Target__Kind kind, pid_t task,
                                  struct error *err)
{
    OWNED_FD proc_fd = procfs_open(task);
    OWNED(target) container = container_around(selection, proc_fd);
    if (is_in_scope(selection, container))
        return target_of_task(MOVE(container), kind, task, !selection->request->no_inherit, err);
    target_not_found(kind, task, err);
    return NULL;
}

static struct target *by_task(struct selection *selection, const Pcd__Selector *selector,
                              struct error *err)
{
    bool is_thread = selector->kind == PCD__SELECTOR__KIND__TID;
    return task_target(selection,
                       is_thread ? PCD__TARGET__KIND__THREAD : PCD__TARGET__KIND__PROCESS,
                       (pid_t)selector->pid, err);
}

static struct target *by_command(struct selection *selection, const Pcd__Selector *selector,
                                 struct error *err)
{
    pid_t pid = procfs_pid_of(selection->brief->command_pidfd);
    struct target *target =
        pid > 0 ? task_target(selection, PCD__TARGET__KIND__PROCESS, pid, err) : NULL;
    if (target)
        target->command = g_utf8_make_valid(selector->text, -1);
    else
        error_set(
            err, ERROR_NOT_FOUND, 0,
            "use --host ssh://HOST to run it where pcd is, or --self to take in its container",
            "the command would run where this pcd cannot, or may not, sample it");
    return target;
}

/* ---- Selectors that match containers ---- */

static bool in_service(const Pcd__Container *container, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    const char *project = engine_label(container, "com.docker.compose.project");
    const char *service = engine_label(container, "com.docker.compose.service");
    return parts[1] ? g_strcmp0(project, parts[0]) == 0 && g_strcmp0(service, parts[1]) == 0
                    : g_strcmp0(service, parts[0]) == 0;
}

static bool is_any(G_GNUC_UNUSED const Pcd__Container *container, G_GNUC_UNUSED const char *text)
{
    return true;
}

/* A kind either finds one target or matches containers. */
static const struct selector_kind {
    struct target *(*find)(struct selection *, const Pcd__Selector *, struct error *);
    bool (*matches)(const Pcd__Container *container, const char *text);
    const char *flag;
} kinds[] = {
    [PCD__SELECTOR__KIND__CONTAINER] = {.find = by_name},
    [PCD__SELECTOR__KIND__CONTAINER_OF] = {.find = by_member},
    [PCD__SELECTOR__KIND__CGROUP] = {.find = by_cgroup},
    [PCD__SELECTOR__KIND__UNIT] = {.find = by_cgroup},
    [PCD__SELECTOR__KIND__PID] = {.find = by_task},
    [PCD__SELECTOR__KIND__TID] = {.find = by_task},
    [PCD__SELECTOR__KIND__SELF] = {.find = by_self},
    [PCD__SELECTOR__KIND__COMMAND] = {.find = by_command},
    [PCD__SELECTOR__KIND__LABEL] = {.matches = engine_has_label, .flag = "--label"},
    [PCD__SELECTOR__KIND__SERVICE] = {.matches = in_service, .flag = "--service"},
    [PCD__SELECTOR__KIND__ALL] = {.matches = is_any, .flag = "--all"},
};

/* Labels must all match, as in Docker. The other kinds add up. */
static bool is_selected(const Pcd__RecordRequest *request, const Pcd__Container *container)
{
    size_t n_labels = 0;
    size_t n_labels_matched = 0;
    for (size_t i = 0; i < request->n_targets; i++) {
        const Pcd__Selector *selector = request->targets[i];
        const struct selector_kind *kind = &kinds[selector->kind];
        bool matched = kind->matches && kind->matches(container, selector->text);
        if (selector->kind == PCD__SELECTOR__KIND__LABEL) {
            n_labels++;
            n_labels_matched += matched;
        } else if (matched) {
            return true;
        }
    }
    return n_labels && n_labels_matched == n_labels;
}

bool selection_is_open(const struct selection *selection)
{
    for (size_t i = 0; i < selection->request->n_targets; i++)
        if (kinds[selection->request->targets[i]->kind].matches)
            return true;
    return false;
}

enum comeback selection_comeback(struct selection *selection)
{
    enum comeback best = COMEBACK_NONE;
    struct error gone;
    for (guint i = 0; i < selection->followed->len; i++) {
        OWNED_MESSAGE(Pcd__Container) container =
            engine_find(selection->engine, selection->followed->pdata[i], &gone);
        if (container && strcmp(container->state, "removing") != 0)
            best = MAX(best, strcmp(container->state, "restarting") == 0 ? COMEBACK_DUE
                                                                         : COMEBACK_POSSIBLE);
    }
    return best;
}

static bool is_wanted(const struct selection *selection, const Pcd__Container *container)
{
    return is_selected(selection->request, container) ||
           g_ptr_array_find_with_equal_func(selection->followed, container->name, g_str_equal,
                                            NULL);
}

bool selection_admit(struct selection *selection, const char *id, struct target **target,
                     struct error *err)
{
    *target = NULL;
    OWNED_MESSAGE(Pcd__Container) container = engine_find(selection->engine, id, err);
    if (!container || !is_wanted(selection, container))
        return container || err->kind == ERROR_NOT_FOUND;
    if (!container->pid)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "container \"%s\" has already ended",
                         container->name);
    *target = apply_no_inherit(selection, whole_container(MOVE(container), err), err);
    return *target;
}

/* Takes over `target`. Overlapping targets would have their samples counted twice. */
static void add_target(GPtrArray *targets, struct target *target)
{
    for (guint i = 0; i < targets->len; i++) {
        if (target_covers(targets->pdata[i], target)) {
            target_free(target);
            return;
        }
    }
    for (guint i = targets->len; i-- > 0;)
        if (target_covers(target, targets->pdata[i]))
            g_ptr_array_remove_index(targets, i);
    g_ptr_array_add(targets, target);
}

static bool nothing_matches(const Pcd__RecordRequest *request, struct error *err)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    for (size_t i = 0; i < request->n_targets; i++) {
        const Pcd__Selector *selector = request->targets[i];
        g_string_append_printf(flags, " %s%s%s", kinds[selector->kind].flag,
                               *selector->text ? " " : "", selector->text);
    }
    return error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps --json` lists containers and their labels",
                     "no running container matches%s", flags->str);
}

static bool add_matches(struct selection *selection, GPtrArray *targets, struct error *err)
{
    struct engine *engine = need_engine(selection, err);
    g_autoptr(GPtrArray) running = engine ? engine_list(engine, false, err) : NULL;
    if (!running)
        return false;
    for (guint i = 0; i < running->len; i++) {
        const Pcd__Container *container = running->pdata[i];
        struct target *target = NULL;
        if (is_selected(selection->request, container) &&
            !selection_admit(selection, container->id, &target, err)) {
            if (err->kind != ERROR_NOT_FOUND)
                return false;
            g_ptr_array_add(selection->misses, g_memdup2(err, sizeof *err));
        }
        if (target)
            add_target(targets, target);
    }
    return targets->len || (!selection->misses->len && nothing_matches(selection->request, err));
}

/* A container below a process is a part of it that neither could leave out. */
static bool check_apart(const GPtrArray *targets, struct error *err)
{
    for (guint i = 0; i < targets->len; i++) {
        for (guint j = 0; j < targets->len; j++) {
            const struct target *tree = targets->pdata[i];
            const struct target *other = targets->pdata[j];
            if (tree->with_children && other->kind == PCD__TARGET__KIND__CONTAINER &&
                procfs_descends_from((pid_t)other->container->pid, tree->pid))
                return error_set(err, ERROR_USAGE, 0, "keep one of the two",
                                 "container \"%s\" descends from %s, so it would be counted twice",
                                 other->name, tree->name);
        }
    }
    return true;
}

/* A name that no container has yet is waited for all the same. */
static bool prepare_to_wait(struct selection *selection, struct error *err)
{
    struct engine *engine = need_engine(selection, err);
    for (size_t i = 0; engine && i < selection->request->n_targets; i++) {
        const Pcd__Selector *selector = selection->request->targets[i];
        if (selector->kind != PCD__SELECTOR__KIND__CONTAINER)
            continue;
        OWNED_MESSAGE(Pcd__Container) container = engine_find(engine, selector->text, err);
        if (!container && err->kind != ERROR_NOT_FOUND)
            return false;
        g_ptr_array_add(selection->followed,
                        g_strdup(container ? container->name : selector->text));
    }
    return engine;
}

GPtrArray *selection_resolve(struct selection *selection, struct error *err)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new_with_free_func((GDestroyNotify)target_free);
    if (selection->request->wait)
        return prepare_to_wait(selection, err) ? MOVE(targets) : NULL;
    bool names_a_container = request_count(selection->request, PCD__SELECTOR__KIND__CONTAINER);
    for (size_t i = 0; i < selection->request->n_targets; i++) {
        const Pcd__Selector *selector = selection->request->targets[i];
        if (!kinds[selector->kind].find ||
            (selector->kind == PCD__SELECTOR__KIND__COMMAND && names_a_container))
            continue;
        struct target *target = kinds[selector->kind].find(selection, selector, err);
        if (!target)
            return NULL;
        add_target(targets, target);
    }
    if (selection_is_open(selection) && !add_matches(selection, targets, err))
        return NULL;
    return check_apart(targets, err) ? MOVE(targets) : NULL;
}
