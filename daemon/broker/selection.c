#include "broker/selection.h"

#include <string.h>

#include "broker/finder.h"
#include "broker/procfs.h"
#include "broker/pulse.h"
#include "ipc/match.h"
#include "ipc/request.h"

struct selection {
    const Pcd__RecordRequest *request;
    struct finder finder;
    GPtrArray *misses;
};

struct selection *selection_new(const struct brief *brief)
{
    struct selection *selection = g_new0(struct selection, 1);
    selection->request = selection->finder.request = brief->request;
    selection->finder.followed = g_ptr_array_new_with_free_func(g_free);
    selection->misses = g_ptr_array_new_with_free_func(g_free);
    selection->finder.brief = brief;
    return selection;
}

void selection_free(struct selection *selection)
{
    if (!selection)
        return;
    engine_free(selection->finder.engine);
    g_ptr_array_unref(selection->misses);
    g_ptr_array_unref(selection->finder.followed);
    g_free(selection);
}

struct engine *selection_engine(const struct selection *selection)
{
    return selection->finder.engine;
}

const GPtrArray *selection_misses(const struct selection *selection)
{
    return selection->misses;
}

/* The other kinds match containers. */
static finder_fn *finder_of(const Pcd__Selector *selector)
{
    static finder_fn *const finders[] = {
        [PCD__SELECTOR__KIND__CONTAINER] = finder_by_name,
        [PCD__SELECTOR__KIND__CONTAINER_OF] = finder_by_member,
        [PCD__SELECTOR__KIND__CGROUP] = finder_by_cgroup,
        [PCD__SELECTOR__KIND__UNIT] = finder_by_cgroup,
        [PCD__SELECTOR__KIND__PID] = finder_by_task,
        [PCD__SELECTOR__KIND__TID] = finder_by_task,
        [PCD__SELECTOR__KIND__SELF] = finder_by_self,
        [PCD__SELECTOR__KIND__COMMAND] = finder_by_command,
    };
    return (size_t)selector->kind < COUNT_OF(finders) ? finders[selector->kind] : NULL;
}

static bool is_selected(const Pcd__RecordRequest *request, const Pcd__Container *container)
{
    return match_selectors(request->targets, request->n_targets, container);
}

bool selection_is_open(const struct selection *selection)
{
    for (size_t i = 0; i < selection->request->n_targets; i++)
        if (match_flag(selection->request->targets[i]))
            return true;
    return false;
}

bool selection_outlasts_targets(const struct selection *selection)
{
    return selection_is_open(selection) ||
           (selection->request->standing && selection->finder.followed->len);
}

enum comeback selection_comeback(struct selection *selection)
{
    enum comeback best = COMEBACK_NONE;
    struct error gone;
    for (guint i = 0; i < selection->finder.followed->len; i++) {
        const char *name = selection->finder.followed->pdata[i];
        g_autoptr(GPtrArray) alike =
            engine_list_like(selection->finder.engine, "name", name, &gone);
        for (guint j = 0; alike && j < alike->len; j++) {
            const Pcd__Container *container = alike->pdata[j];
            if (g_str_equal(container->name, name) && !g_str_equal(container->state, "removing"))
                best = MAX(best, g_str_equal(container->state, "restarting") ? COMEBACK_DUE
                                                                             : COMEBACK_POSSIBLE);
        }
    }
    return best;
}

static bool is_wanted(const struct selection *selection, const Pcd__Container *container)
{
    return is_selected(selection->request, container) ||
           g_ptr_array_find_with_equal_func(selection->finder.followed, container->name,
                                            g_str_equal, NULL);
}

GPtrArray *selection_list_wanted(struct selection *selection, const char *id)
{
    struct engine *engine = selection->finder.engine;
    struct error ignored;
    GPtrArray *all =
        id ? engine_list_like(engine, "id", id, &ignored) : engine_list(engine, true, &ignored);
    for (guint i = all ? all->len : 0; i-- > 0;)
        if (!is_wanted(selection, all->pdata[i]))
            g_ptr_array_remove_index_fast(all, i);
    return all ? all : g_ptr_array_new();
}

bool selection_may_admit(const struct selection *selection)
{
    return selection->finder.followed->len || selection_is_open(selection);
}

bool selection_admit(struct selection *selection, const char *id, struct target **target,
                     struct error *err)
{
    *target = NULL;
    if (!selection_may_admit(selection))
        return true;
    OWNED_MESSAGE(Pcd__Container) container = engine_find(selection->finder.engine, id, err);
    if (!container || !is_wanted(selection, container))
        return container || err->kind == ERROR_NOT_FOUND;
    if (!container->pid)
        return error_set(err, ERROR_NOT_FOUND, 0,
                         g_str_equal(container->state, "restarting")
                             ? "it is restarting: --wait begins at its next start"
                             : NULL,
                         "container \"%s\" has already ended", container->name);
    *target = finder_apply_no_inherit(&selection->finder,
                                      finder_whole_container(MOVE(container), err), err);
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
        g_string_append_printf(flags, " %s%s%s", match_flag(selector), *selector->text ? " " : "",
                               selector->text);
    }
    return error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps --json` lists containers and their labels",
                     "no running container matches%s", flags->str);
}

static bool add_matches(struct selection *selection, GPtrArray *targets, struct error *err)
{
    struct engine *engine = finder_engine(&selection->finder, err);
    g_autoptr(GPtrArray) running = engine ? engine_list(engine, false, err) : NULL;
    if (!running)
        return false;
    for (guint i = 0; i < running->len; i++) {
        const Pcd__Container *container = running->pdata[i];
        struct target *target = NULL;
        pulse_beat(selection->finder.brief, false);
        if (is_selected(selection->request, container) &&
            !selection_admit(selection, container->id, &target, err)) {
            if (err->kind != ERROR_NOT_FOUND)
                return false;
            g_ptr_array_add(selection->misses, g_memdup2(err, sizeof *err));
        }
        if (target)
            add_target(targets, target);
    }
    return targets->len || selection->request->standing ||
           (!selection->misses->len && nothing_matches(selection->request, err));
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
    struct engine *engine = finder_engine(&selection->finder, err);
    for (size_t i = 0; engine && i < selection->request->n_targets; i++) {
        const Pcd__Selector *selector = selection->request->targets[i];
        if (selector->kind != PCD__SELECTOR__KIND__CONTAINER)
            continue;
        OWNED_MESSAGE(Pcd__Container) container = engine_find(engine, selector->text, err);
        if (!container && err->kind != ERROR_NOT_FOUND)
            return false;
        g_ptr_array_add(selection->finder.followed,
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
        if (!finder_of(selector) ||
            (selector->kind == PCD__SELECTOR__KIND__COMMAND && names_a_container))
            continue;
        struct target *target = finder_of(selector)(&selection->finder, selector, err);
        if (!target)
            return NULL;
        add_target(targets, target);
    }
    if (selection_is_open(selection) && !add_matches(selection, targets, err))
        return NULL;
    return check_apart(targets, err) ? MOVE(targets) : NULL;
}
