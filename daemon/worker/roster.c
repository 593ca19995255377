#include "worker/roster.h"

struct roster {
    GPtrArray *entries;
    GHashTable *by_event;
    GHashTable *series_by_event; /* without those of the first series */
    bool has_per_thread_events;
    GHashTable *family; /* the PIDs of an adopted command, or NULL */
    uint32_t adopted;
    bool adopts_children;
};

static void free_entry(void *element)
{
    struct roster_entry *entry = element;
    message_free(entry->facts);
    g_free(entry);
}

struct roster *roster_new(void)
{
    struct roster *roster = g_new0(struct roster, 1);
    roster->entries = g_ptr_array_new_with_free_func(free_entry);
    roster->by_event = g_hash_table_new(NULL, NULL);
    roster->series_by_event = g_hash_table_new(NULL, NULL);
    return roster;
}

void roster_free(struct roster *roster)
{
    if (!roster)
        return;
    g_hash_table_unref(roster->by_event);
    g_hash_table_unref(roster->series_by_event);
    if (roster->family)
        g_hash_table_unref(roster->family);
    g_ptr_array_unref(roster->entries);
    g_free(roster);
}

void roster_add(struct roster *roster, const Ipc__Attach *attach)
{
    struct roster_entry *entry = g_new0(struct roster_entry, 1);
    entry->facts = message_copy(&attach->target->base);
    entry->only_pid = attach->only_pid;
    g_ptr_array_add(roster->entries, entry);
    roster->has_per_thread_events |= attach->target->per_thread;
}

void roster_add_events(struct roster *roster, const Ipc__EventIds *events)
{
    struct roster_entry *entry = roster_find(roster, events->target);
    for (size_t i = 0; entry && i < events->n_ids; i++) {
        void *id = GSIZE_TO_POINTER(events->ids[i]);
        g_hash_table_insert(roster->by_event, id, entry);
        if (events->series[i])
            g_hash_table_insert(roster->series_by_event, id, GUINT_TO_POINTER(events->series[i]));
    }
}

uint32_t roster_series(const struct roster *roster, const struct record *sample)
{
    return GPOINTER_TO_UINT(
        g_hash_table_lookup(roster->series_by_event, GSIZE_TO_POINTER(sample->event_id)));
}

struct roster_entry *roster_find(const struct roster *roster, uint32_t target)
{
    for (guint i = 0; i < roster->entries->len; i++) {
        struct roster_entry *entry = roster->entries->pdata[i];
        if (entry->facts->id == target)
            return entry;
    }
    return NULL;
}

void roster_adopt(struct roster *roster, uint32_t pid, bool with_children)
{
    if (!roster->family)
        roster->family = g_hash_table_new(NULL, NULL);
    roster->adopted = pid;
    roster->adopts_children = with_children;
}

static bool is_family(struct roster *roster, const struct record *record)
{
    void *pid = GUINT_TO_POINTER(record->pid);
    if (record->kind == RECORD_EXEC && record->pid == roster->adopted) {
        g_hash_table_add(roster->family, pid); /* until now it was the engine's launcher */
        roster->adopted = 0;
    } else if (record->kind == RECORD_FORK && record->pid != record->parent.pid) {
        if (roster->adopts_children &&
            g_hash_table_contains(roster->family, GUINT_TO_POINTER(record->parent.pid)))
            g_hash_table_add(roster->family, pid);
        else
            g_hash_table_remove(roster->family, pid);
    }
    return g_hash_table_contains(roster->family, pid);
}

uint32_t roster_claim(struct roster *roster, const struct record *record)
{
    struct roster_entry *entry =
        g_hash_table_lookup(roster->by_event, GSIZE_TO_POINTER(record->event_id));
    if (entry && !entry->has_begun) {
        if (record->kind == RECORD_TRACE && entry->facts->kind == PCD__TARGET__KIND__COMMAND)
            return 0;
        entry->has_begun = true;
    }
    bool belongs = entry && !entry->is_released &&
                   (!entry->only_pid || entry->only_pid == record->pid) &&
                   (!roster->family || is_family(roster, record));
    return belongs ? entry->facts->id : 0;
}

const GPtrArray *roster_entries(const struct roster *roster)
{
    return roster->entries;
}

bool roster_has_per_thread_events(const struct roster *roster)
{
    return roster->has_per_thread_events;
}

static gboolean belongs_to(G_GNUC_UNUSED void *event_id, void *entry, void *wanted)
{
    return entry == wanted;
}

static gboolean is_forgotten(void *event_id, G_GNUC_UNUSED void *series, void *by_event)
{
    return !g_hash_table_contains(by_event, event_id);
}

void roster_sweep(struct roster *roster)
{
    for (guint i = roster->entries->len; i-- > 0;) {
        struct roster_entry *entry = roster->entries->pdata[i];
        if (entry->is_released && entry->end_is_sent) {
            g_hash_table_foreach_remove(roster->by_event, belongs_to, entry);
            g_hash_table_foreach_remove(roster->series_by_event, is_forgotten, roster->by_event);
            g_ptr_array_remove_index(roster->entries, i);
        }
    }
}
