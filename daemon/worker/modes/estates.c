#include "worker/modes/estates.h"

#include "base/clock.h"

/* Between a process's end and the news of why. */
#define SAME_DEATH_NS NS_PER_S

struct estates {
    GDestroyNotify free_item;
    GPtrArray *all;
    GHashTable *by_pid; /* the latest */
    uint64_t death_ns;
};

static void free_estate(void *element)
{
    struct estate *estate = element;
    g_hash_table_unref(estate->items);
    fd_close(&estate->fd);
    g_free(estate);
}

struct estates *estates_new(GDestroyNotify free_item)
{
    struct estates estates = {free_item, g_ptr_array_new_with_free_func(free_estate),
                              g_hash_table_new(NULL, NULL), 0};
    return g_memdup2(&estates, sizeof estates);
}

void estates_free(struct estates *estates)
{
    g_hash_table_unref(estates->by_pid);
    g_ptr_array_unref(estates->all);
    g_free(estates);
}

struct estate *estates_of(struct estates *estates, const struct process *process)
{
    struct estate *estate = g_hash_table_lookup(estates->by_pid, GUINT_TO_POINTER(process->pid));
    if (estate && estate->serial == process->serial)
        return estate;
    estate = g_new(struct estate, 1);
    *estate = (struct estate){
        process->serial, g_hash_table_new_full(NULL, NULL, NULL, estates->free_item), .fd = -1};
    g_ptr_array_add(estates->all, estate);
    g_hash_table_insert(estates->by_pid, GUINT_TO_POINTER(process->pid), estate);
    return estate;
}

void estates_follow(struct estates *estates, const struct record *record)
{
    struct estate *estate = g_hash_table_lookup(estates->by_pid, GUINT_TO_POINTER(record->pid));
    bool has_exited = record->kind == RECORD_EXIT && record->tid == record->pid;
    if (!estate || estate->gone_ns || !(has_exited || record->kind == RECORD_EXEC))
        return;
    if (!has_exited)
        g_hash_table_remove_all(estate->items);
    estate->gone_ns = record->time_ns;
    estate->is_kept = has_exited && record->time_ns < estates->death_ns + SAME_DEATH_NS;
}

void estates_note_death(struct estates *estates, uint64_t now_ns)
{
    estates->death_ns = now_ns;
    for (guint i = 0; i < estates->all->len; i++) {
        struct estate *estate = estates->all->pdata[i];
        estate->is_kept |= estate->gone_ns && now_ns < estate->gone_ns + SAME_DEATH_NS;
    }
}

static bool is_given_back(const struct estate *estate, uint64_t now_ns)
{
    return estate->gone_ns && !estate->is_kept && now_ns > estate->gone_ns + SAME_DEATH_NS;
}

static gboolean is_forgotten(G_GNUC_UNUSED void *pid, void *estate, void *now_ns)
{
    return is_given_back(estate, *(const uint64_t *)now_ns);
}

void estates_sweep(struct estates *estates, uint64_t now_ns)
{
    g_hash_table_foreach_remove(estates->by_pid, is_forgotten, &now_ns);
    for (guint i = estates->all->len; i-- > 0;)
        if (is_given_back(estates->all->pdata[i], now_ns))
            g_ptr_array_remove_index_fast(estates->all, i);
}

const GPtrArray *estates_all(const struct estates *estates)
{
    return estates->all;
}
