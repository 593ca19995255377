#include "worker/module_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "worker/os_release.h"

#define VDSO_PATH "[vdso]"

enum {
    /* Short processes come back to the same files again and again. */
    KEEP_UNUSED_MS = 1000,
    MAX_KEPT = 4096,
    /* A file that cannot be had is tried so often at once, and then once in a while. */
    MAX_ATTEMPTS = 3,
    RETRY_MS = 250,
};

struct entry {
    struct module *module;
    uint32_t target;
    unsigned n_attempts;
    uint64_t retry_ns;
    uint64_t keep_until_ns;
};

struct module_table {
    struct broker_link *broker;
    module_forget_fn *on_forget;
    void *context;
    uint32_t last_id;
    GHashTable *files;         /* identity to struct entry */
    GPtrArray *replaced;       /* entries whose identity now means another module */
    GHashTable *distributions; /* by target and view; NULL for a root that names none */
    struct module *kernel;
    struct module *vdso;
    struct module *anonymous;
    struct module *unknown;
};

static void free_entry(void *element)
{
    struct entry *entry = element;
    module_unref(entry->module);
    g_free(entry);
}

struct module_table *module_table_new(struct broker_link *broker, module_forget_fn *on_forget,
                                      void *context)
{
    struct module_table *table = g_new0(struct module_table, 1);
    table->broker = broker;
    table->on_forget = on_forget;
    table->context = context;
    table->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry);
    table->replaced = g_ptr_array_new_with_free_func(free_entry);
    table->distributions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    table->anonymous = module_new(++table->last_id, PCD__MODULE__KIND__MEMORY, "[anon]", -1, NULL);
    table->anonymous->is_generated = true;
    table->unknown = module_new(++table->last_id, PCD__MODULE__KIND__MEMORY, "[unknown]", -1, NULL);
    return table;
}

void module_table_free(struct module_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->files);
    g_ptr_array_unref(table->replaced);
    g_hash_table_unref(table->distributions);
    module_unref(table->kernel);
    module_unref(table->vdso);
    module_unref(table->anonymous);
    module_unref(table->unknown);
    g_free(table);
}

/* Sets the query's view to the one that had the file. */
static struct module *open_module(struct module_table *table, Ipc__Query *query,
                                  Pcd__Module__Kind kind, const char *path)
{
    struct error err;
    int fd = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = broker_link_ask_for_file(table->broker, query, &fd, &err);
    query->view = answer ? answer->view : 0;
    struct module *module = module_new(++table->last_id, kind, path, fd, answer ? NULL : err.cause);
    module->may_differ_by_process = answer && answer->pid;
    return module;
}

static struct module *open_once(struct module_table *table, struct module **slot,
                                Ipc__Query__Kind what, Pcd__Module__Kind kind, const char *path)
{
    if (!*slot) {
        Ipc__Query query = IPC__QUERY__INIT;
        query.kind = what;
        *slot = open_module(table, &query, kind, path);
    }
    return *slot;
}

static const char *distribution_of(struct module_table *table, uint32_t target, uint64_t view)
{
    g_autofree char *key = g_strdup_printf("%u %" PRIu64, target, view);
    char *distribution = NULL;
    if (g_hash_table_lookup_extended(table->distributions, key, NULL, (void **)&distribution))
        return distribution;
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = IPC__QUERY__KIND__OS_RELEASE;
    query.target = target;
    query.view = view;
    struct error none_there;
    OWNED_FD fd = broker_link_open(table->broker, &query, &none_there);
    distribution = fd >= 0 ? os_release_distribution(fd) : NULL;
    if (g_hash_table_size(table->distributions) >= MAX_KEPT)
        g_hash_table_remove_all(table->distributions);
    g_hash_table_insert(table->distributions, MOVE(key), distribution);
    return distribution;
}

Ipc__Query module_table_query(const struct sighting *seen, const char *path)
{
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = strcmp(path, VDSO_PATH) ? IPC__QUERY__KIND__FILE : IPC__QUERY__KIND__TASK_VDSO;
    query.target = seen->target;
    query.tid = seen->tid;
    query.start = seen->mapping->start;
    query.end = seen->mapping->end;
    query.device = seen->mapping->device;
    query.inode = seen->mapping->inode;
    query.path = (ProtobufCBinaryData){strlen(path), (uint8_t *)path};
    return query;
}

static struct module *open_file(struct module_table *table, const struct sighting *seen,
                                const char *path)
{
    Ipc__Query query = module_table_query(seen, path);
    struct module *module = open_module(table, &query, PCD__MODULE__KIND__FILE, path);
    if (query.kind == IPC__QUERY__KIND__TASK_VDSO)
        return module;
    if (seen->mapped_ns)
        module_check_older_than(module, seen->mapped_ns);
    if (module->fd >= 0) {
        module->debug = debug_files_find(table->broker, &query, module->fd, path);
        module->distribution = g_strdup(distribution_of(table, seen->target, query.view));
    }
    return module;
}

/* A file that one process took with it may be had through the next. */
static bool is_worth_another_try(const struct entry *entry)
{
    return entry->module->problem &&
           (entry->n_attempts < MAX_ATTEMPTS || clock_now_ns() > entry->retry_ns);
}

/* Takes over the module, and keeps it for as long as a process has it mapped. */
static struct module *set_aside(struct module_table *table, struct module *module)
{
    g_ptr_array_add(table->replaced,
                    g_memdup2(&(struct entry){.module = module}, sizeof(struct entry)));
    return module;
}

/* A process that was running already may have what the file held before it was overwritten. */
static struct module *confirm(struct module_table *table, const struct sighting *seen,
                              struct module *module)
{
    Ipc__Query query = module_table_query(seen, module->path);
    struct error err;
    OWNED_FD fd = broker_link_open(table->broker, &query, &err);
    if (fd >= 0 || err.kind != ERROR_MALFORMED)
        return module;
    return set_aside(table,
                     module_new(++table->last_id, module->kind, module->path, -1, err.cause));
}

static struct module *find_file(struct module_table *table, const struct sighting *seen)
{
    static const char deleted[] = " (deleted)";
    size_t length = strlen(seen->path);
    length -= g_str_has_suffix(seen->path, deleted) ? strlen(deleted) : 0;
    g_autofree char *path = g_strndup(seen->path, length);
    /* With the path, since btrfs repeats a device and inode in each snapshot. */
    g_autofree char *identity = g_strdup_printf("%u %" PRIx64 " %" PRIx64 " %s", seen->target,
                                                seen->mapping->device, seen->mapping->inode, path);
    struct entry *entry = g_hash_table_lookup(table->files, identity);
    if (!entry) {
        entry = g_new0(struct entry, 1);
        entry->target = seen->target;
        g_hash_table_insert(table->files, MOVE(identity), entry);
    } else if (module_has_changed(entry->module) || is_worth_another_try(entry)) {
        entry->n_attempts = entry->module->problem ? entry->n_attempts : 0;
        set_aside(table, MOVE(entry->module));
    }
    bool is_known = entry->module;
    if (!is_known) {
        entry->module = open_file(table, seen, path);
        entry->n_attempts++;
        entry->retry_ns = clock_now_ns() + RETRY_MS * NS_PER_MS;
    }
    entry->keep_until_ns = clock_now_ns() + KEEP_UNUSED_MS * NS_PER_MS;
    if (is_known && entry->module->may_differ_by_process && !seen->mapped_ns)
        return confirm(table, seen, entry->module);
    return entry->module;
}

/* A runtime that will not have memory both writable and executable maps such a file twice. */
static bool holds_generated_code(const struct module *module)
{
    return (g_str_has_prefix(module->path, "/memfd:") ||
            g_str_has_prefix(module->path, "/dev/shm/")) &&
           !module->starts_like_elf;
}

struct module *module_table_find(struct module_table *table, const struct sighting *seen)
{
    /* A 32-bit process has another vDSO, which lies low, and is to be had only from its memory. */
    bool is_vdso = strcmp(seen->path, VDSO_PATH) == 0;
    if (is_vdso && seen->mapping->start > UINT32_MAX)
        return open_once(table, &table->vdso, IPC__QUERY__KIND__VDSO, PCD__MODULE__KIND__FILE,
                         VDSO_PATH);
    bool is_file =
        seen->mapping->inode && seen->path[0] == '/' && !g_str_has_prefix(seen->path, "/dev/zero");
    if (!is_file && !is_vdso)
        return table->anonymous;
    struct module *module = find_file(table, seen);
    return holds_generated_code(module) ? table->anonymous : module;
}

struct module *module_table_kernel(struct module_table *table)
{
    return open_once(table, &table->kernel, IPC__QUERY__KIND__KALLSYMS, PCD__MODULE__KIND__KERNEL,
                     "[kernel]");
}

struct module *module_table_unknown(struct module_table *table)
{
    return table->unknown;
}

static bool let_go(const struct module_table *table, const struct entry *entry, uint64_t now_ns)
{
    bool crowded = g_hash_table_size(table->files) > MAX_KEPT;
    if (entry->module->n_references > 1 || (now_ns < entry->keep_until_ns && !crowded))
        return false;
    table->on_forget(table->context, entry->module->id);
    return true;
}

void module_table_sweep(struct module_table *table)
{
    uint64_t now_ns = clock_now_ns();
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->files);
    for (struct entry *entry; g_hash_table_iter_next(&each, NULL, (void **)&entry);)
        if (let_go(table, entry, now_ns))
            g_hash_table_iter_remove(&each);
    for (guint i = table->replaced->len; i-- > 0;)
        if (let_go(table, table->replaced->pdata[i], now_ns))
            g_ptr_array_remove_index_fast(table->replaced, i);
}

void module_table_release(struct module_table *table, uint32_t target)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->files);
    for (struct entry *entry; g_hash_table_iter_next(&each, NULL, (void **)&entry);)
        if (entry->target == target)
            entry->keep_until_ns = 0;
}

void module_table_trim(struct module_table *table)
{
    module_forget_sites(table->anonymous);
}
