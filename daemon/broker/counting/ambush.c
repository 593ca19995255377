#include "broker/counting/ambush.h"

#include "broker/procfs.h"

enum {
    MAX_SUSPECTS = 16
};

struct suspect {
    struct brood *brood;
    bool was_late;
};

struct ambush {
    const struct target *target;
    struct brood_terms terms;
    GHashTable *seen; /* by PID: a struct suspect, or NULL */
    unsigned n_suspects;
};

static void free_suspect(void *element)
{
    struct suspect *suspect = element;
    if (suspect)
        brood_free(suspect->brood);
    g_free(suspect);
}

struct ambush *ambush_new(const struct target *target, const struct brood_terms *terms)
{
    struct ambush *ambush = g_new(struct ambush, 1);
    *ambush =
        (struct ambush){target, *terms, g_hash_table_new_full(NULL, NULL, NULL, free_suspect), 0};
    g_autoptr(GArray) pids = target_processes(target);
    for (guint i = 0; i < pids->len; i++)
        g_hash_table_insert(ambush->seen, GINT_TO_POINTER(g_array_index(pids, pid_t, i)), NULL);
    return ambush;
}

void ambush_free(struct ambush *ambush)
{
    if (!ambush)
        return;
    g_hash_table_unref(ambush->seen);
    g_free(ambush);
}

static struct suspect *arm(const struct ambush *ambush, pid_t pid, int proc_fd)
{
    struct error err;
    OWNED(brood) brood = brood_new(&ambush->terms, &err);
    g_autoptr(GArray) tids = procfs_threads(pid);
    struct task_stat stat;
    /* Asked afterwards: if it is still that process, and has not called exec, nothing is missed. */
    if (!brood || !brood_add(brood, tids, true, &err) || !procfs_stat(proc_fd, &stat))
        return NULL;
    return g_memdup2(&(struct suspect){MOVE(brood), stat.has_execed}, sizeof(struct suspect));
}

void ambush_look(struct ambush *ambush)
{
    g_autoptr(GArray) pids = target_processes(ambush->target);
    for (guint i = 0; i < pids->len && ambush->n_suspects < MAX_SUSPECTS; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (g_hash_table_contains(ambush->seen, GINT_TO_POINTER(pid)))
            continue;
        OWNED_FD proc_fd = procfs_open(pid);
        struct suspect *suspect =
            target_was_entered_by(ambush->target, proc_fd) ? arm(ambush, pid, proc_fd) : NULL;
        ambush->n_suspects += suspect != NULL;
        g_hash_table_insert(ambush->seen, GINT_TO_POINTER(pid), suspect);
    }
}

struct brood *ambush_take(struct ambush *ambush, pid_t pid, bool *was_late)
{
    ambush_look(ambush);
    struct suspect *suspect = g_hash_table_lookup(ambush->seen, GINT_TO_POINTER(pid));
    if (!suspect)
        return NULL;
    *was_late = suspect->was_late;
    if (suspect->was_late)
        brood_enable_now(suspect->brood);
    else
        brood_enable(suspect->brood);
    return MOVE(suspect->brood);
}
