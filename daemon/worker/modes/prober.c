#include "worker/modes/prober.h"

#include "worker/maps_file.h"
#include "worker/modes/probe_choice.h"

struct prober {
    struct desk *desk;
    struct probe_choice *choice;
    GHashTable *unseen; /* the PIDs of processes whose files may have changed */
    /* By PID, the set of the inodes that it has been probed in. Probes outlast an exec. */
    GHashTable *probed;
    bool has_probed;
    struct error failure; /* the last one, unless has_probed */
};

/* A file as one process has it mapped. */
struct prospect {
    uint32_t target;
    uint32_t pid;
    struct mapping_facts mapping;
    struct module *module; /* referenced */
};

struct prober *prober_new(struct desk *desk)
{
    struct prober *prober = g_new0(struct prober, 1);
    prober->desk = desk;
    prober->choice = probe_choice_new(desk);
    prober->unseen = g_hash_table_new(NULL, NULL);
    prober->probed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    error_set(&prober->failure, ERROR_NOT_FOUND, 0, NULL, "no process ran for long enough");
    return prober;
}

void prober_free(struct prober *prober)
{
    if (!prober)
        return;
    probe_choice_free(prober->choice);
    g_hash_table_unref(prober->unseen);
    g_hash_table_unref(prober->probed);
    g_free(prober);
}

void prober_meet(struct prober *prober, uint32_t pid)
{
    g_hash_table_add(prober->unseen, GUINT_TO_POINTER(pid));
}

void prober_follow(struct prober *prober, const struct record *record)
{
    bool is_process = record->tid == record->pid;
    if (is_process && (record->kind == RECORD_FORK || record->kind == RECORD_EXIT))
        g_hash_table_remove(prober->probed, GUINT_TO_POINTER(record->pid));
    if ((record->kind == RECORD_FORK && is_process) ||
        (record->kind == RECORD_MAP && record->map.inode))
        prober_meet(prober, record->pid);
}

static void clear_prospect(void *prospect)
{
    module_unref(((struct prospect *)prospect)->module);
}

static void list_prospects(struct prober *prober, uint32_t pid, GArray *prospects)
{
    struct desk *desk = prober->desk;
    struct process *process = process_table_find(desk->processes, pid);
    struct error gone;
    int fd = process ? desk_open(desk, IPC__QUERY__KIND__MAPS,
                                 &(struct thread){.process = process, .tid = pid}, &gone)
                     : -1;
    g_autoptr(GArray) entries = fd >= 0 ? maps_file_read(fd) : NULL;
    for (guint i = 0; entries && i < entries->len; i++) {
        const struct maps_entry *entry = &g_array_index(entries, struct maps_entry, i);
        struct sighting seen = {process->target, pid, &entry->mapping, entry->path, 0};
        struct prospect prospect = {process->target, pid, entry->mapping,
                                    module_ref(module_table_find(desk->modules, &seen))};
        g_array_append_val(prospects, prospect);
        probe_choice_consider(prober->choice, prospect.module);
    }
}

static bool is_first_time(struct prober *prober, const struct prospect *prospect)
{
    void *pid = GUINT_TO_POINTER(prospect->pid);
    if (!g_hash_table_contains(prober->probed, pid))
        g_hash_table_insert(prober->probed, pid, g_hash_table_new(NULL, NULL));
    return g_hash_table_add(g_hash_table_lookup(prober->probed, pid),
                            GSIZE_TO_POINTER(prospect->mapping.inode));
}

static void probe(struct prober *prober, const struct prospect *prospect)
{
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) roles = g_array_new(false, false, sizeof(uint32_t));
    probe_choice_list(prober->choice, prospect->module, offsets, roles);
    /* The places are those of the file as it was read. */
    if (!offsets->len || module_has_changed(prospect->module) || !is_first_time(prober, prospect))
        return;
    const char *path = prospect->module->path;
    Ipc__Query query = module_table_query(
        &(struct sighting){prospect->target, prospect->pid, &prospect->mapping, path, 0}, path);
    query.kind = IPC__QUERY__KIND__PROBE;
    query.offsets = (uint64_t *)offsets->data;
    query.roles = (uint32_t *)roles->data;
    query.n_offsets = query.n_roles = offsets->len;
    struct error err;
    OWNED_FD none = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = broker_link_ask(prober->desk->broker, &query, &none, &err);
    prober->has_probed |= answer != NULL;
    if (answer)
        return;
    prober->failure = err;
    if (err.kind != ERROR_NOT_FOUND && err.kind != ERROR_CLOSED)
        desk_warn(prober->desk, "missed_process", err.hint, "some processes have no probes: %s",
                  err.cause);
}

void prober_look(struct prober *prober)
{
    g_autoptr(GArray) prospects = g_array_new(false, false, sizeof(struct prospect));
    g_array_set_clear_func(prospects, clear_prospect);
    GHashTableIter each;
    g_hash_table_iter_init(&each, prober->unseen);
    for (void *pid; g_hash_table_iter_next(&each, &pid, NULL); g_hash_table_iter_remove(&each))
        list_prospects(prober, GPOINTER_TO_UINT(pid), prospects);
    if (!prospects->len || !probe_choice_settle(prober->choice, &prober->failure))
        return;
    for (guint i = 0; i < prospects->len; i++)
        probe(prober, &g_array_index(prospects, struct prospect, i));
}

bool prober_begin(struct prober *prober)
{
    bool may_come = prober->desk->start->is_newborn || !g_hash_table_size(prober->unseen);
    prober_look(prober);
    OWNED_MESSAGE(Pcd__Error) failure =
        prober->has_probed || may_come ? NULL : wire_error_pack(&prober->failure);
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__BEGUN;
    query.failure = failure;
    struct error gone;
    OWNED_FD none = -1;
    message_free(broker_link_ask(prober->desk->broker, &query, &none, &gone));
    return !failure;
}

void prober_close(struct prober *prober)
{
    if (!prober->has_probed)
        desk_warn(prober->desk, "nothing_probed", prober->failure.hint, "nothing was probed: %s",
                  prober->failure.cause);
}
