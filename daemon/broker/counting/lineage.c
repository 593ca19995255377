#include "broker/counting/lineage.h"

#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/sorted.h"
#include "broker/counting/task_record.h"
#include "broker/perf.h"
#include "broker/procfs.h"

enum {
    RING_BYTES = 64 << 10,
    /* A thread's last counts come after its exit. */
    REMEMBERED_MS = 500,
};

struct lineage {
    const GArray *cpus;
    enum reach reach;
    bool follows;
    lineage_forget_fn *on_forget;
    void *context;
    GPtrArray *rings; /* one for each CPU; just one unless it follows */
    GHashTable *kin;
    bool has_gaps;
};

static bool add_ring(struct lineage *lineage, int cpu, struct error *err)
{
    struct ring_reader *ring = task_record_ring_new(cpu, lineage->follows ? RING_BYTES : 0, err);
    if (ring)
        g_ptr_array_add(lineage->rings, ring);
    return ring;
}

struct lineage *lineage_new(const GArray *cpus, enum reach reach, bool follows,
                            lineage_forget_fn *on_forget, void *context, struct error *err)
{
    OWNED(lineage) lineage = g_new0(struct lineage, 1);
    *lineage = (struct lineage){cpus, reach, follows, on_forget, .context = context};
    lineage->rings = g_ptr_array_new_with_free_func((GDestroyNotify)ring_reader_free);
    lineage->kin = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < (follows ? cpus->len : 1); i++)
        if (!add_ring(lineage, g_array_index(cpus, int, i), err))
            return NULL;
    return MOVE(lineage);
}

static gboolean forget(G_GNUC_UNUSED void *tid, void *value, void *context)
{
    const struct lineage *lineage = context;
    struct kin *kin = value;
    lineage->on_forget(lineage->context, kin);
    if (!--kin->process->n_kin)
        g_free(kin->process);
    g_free(kin);
    return true;
}

void lineage_free(struct lineage *lineage)
{
    if (!lineage)
        return;
    g_hash_table_foreach_remove(lineage->kin, forget, lineage);
    g_hash_table_unref(lineage->kin);

    g_ptr_array_unref(lineage->rings);
    g_free(lineage);
}

struct kin *lineage_find(const struct lineage *lineage, pid_t tid)
{
    return g_hash_table_lookup(lineage->kin, GINT_TO_POINTER(tid));
}

GHashTable *lineage_all(const struct lineage *lineage)
{
    return lineage->kin;
}

/* `sibling` is a thread of the same process, or NULL. */
static struct kin *add_kin(struct lineage *lineage, pid_t pid, pid_t tid, const struct kin *sibling,
                           const char *name)
{
    static uint64_t last_serial;
    struct kin *kin = g_new0(struct kin, 1);
    kin->tid = tid;
    g_strlcpy(kin->name, name, sizeof kin->name);
    if (sibling) {
        kin->process = sibling->process;
    } else {
        kin->process = g_new0(struct kin_process, 1);
        kin->process->serial = ++last_serial;
        kin->process->pid = pid;
        g_strlcpy(kin->process->name, name, sizeof kin->process->name);
    }
    kin->process->n_kin++;
    if (lineage_find(lineage, tid))
        forget(NULL, lineage_find(lineage, tid), lineage);
    g_hash_table_insert(lineage->kin, GINT_TO_POINTER(tid), kin);
    return kin;
}

static bool watch(const struct lineage *lineage, pid_t tid, GArray *watchers)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.disabled = 0;
    attr.task = attr.comm = attr.comm_exec = lineage->follows;
    task_record_ask(&attr);
    for (guint i = 0; i < lineage->rings->len; i++) {
        int fd = subject_open(&(struct subject){.id = tid, .cpu = -1, .reach = lineage->reach},
                              attr, g_array_index(lineage->cpus, int, i), -1);
        if (fd < 0)
            return false;
        g_array_append_val(watchers, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_reader_fd(lineage->rings->pdata[i])) < 0)
            return false;
    }
    return true;
}

struct kin *lineage_add_root(struct lineage *lineage, pid_t tid, GArray *watchers)
{
    if (!watch(lineage, tid, watchers))
        return NULL;
    OWNED_FD proc_fd = procfs_open(tid);
    struct task_status status = {.pid = tid};
    procfs_status(proc_fd, &status);
    g_autofree char *name = procfs_name(proc_fd, tid);
    const struct kin *leader = tid == status.pid ? NULL : lineage_find(lineage, status.pid);
    struct kin *kin = add_kin(lineage, status.pid, tid, leader, name);
    kin->process->container_pid = status.inner_pid;
    kin->is_root = true;
    return kin;
}

static void follow_fork(struct lineage *lineage, const struct task_record *fork)
{
    bool is_thread = fork->pid == fork->parent_pid;
    const struct kin *known = lineage_find(lineage, fork->tid);
    if (lineage->reach < (is_thread ? REACH_THREADS : REACH_FAMILY) ||
        (known && known->is_root && !known->exited_ns))
        return;
    const struct kin *parent = lineage_find(lineage, fork->parent_tid);
    add_kin(lineage, fork->pid, fork->tid, is_thread ? parent : NULL, parent ? parent->name : "")
        ->born_ns = fork->time_ns;
}

/* Whichever thread called exec is now the only one, and has the number of the first. */
static void follow_exec(struct lineage *lineage, struct kin *first, uint64_t time_ns)
{
    if (!first->exited_ns)
        return;
    first->is_replaced = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, lineage->kin);
    for (struct kin *kin; g_hash_table_iter_next(&each, NULL, (void **)&kin);) {
        if (kin->process == first->process && !kin->exited_ns) {
            kin->exited_ns = time_ns;
            first->is_replaced &= !kin->is_root;
        }
    }
    first->exited_ns = 0;
}

static void follow(struct lineage *lineage, const struct task_record *record)
{
    struct kin *kin = lineage_find(lineage, record->tid);
    lineage->has_gaps |= record->kind == TASK_LOST;
    if (record->kind == TASK_FORK)
        follow_fork(lineage, record);
    else if (kin && record->kind == TASK_EXIT)
        kin->exited_ns = record->time_ns;
    if (kin && record->kind == TASK_EXEC)
        follow_exec(lineage, kin, record->time_ns);
    if (kin && (record->kind == TASK_EXEC || record->kind == TASK_RENAME)) {
        g_strlcpy(kin->name, record->name, sizeof kin->name);
        if (record->tid == record->pid)
            g_strlcpy(kin->process->name, record->name, sizeof kin->process->name);
    }
}

static gboolean forget_if_long_gone(void *tid, void *value, void *lineage)
{
    const struct kin *kin = value;
    /* A root's own events may count on under another number, after an exec. A first thread stays
     * while its process does, which would otherwise look like a newcomer. */
    bool stands_for_others = kin->tid == kin->process->pid && kin->process->n_kin > 1;
    return kin->exited_ns && !kin->is_root && !stands_for_others &&
           clock_since(kin->exited_ns, clock_now_ns()) > REMEMBERED_MS * NS_PER_MS &&
           forget(tid, value, lineage);
}

void lineage_catch_up(struct lineage *lineage)
{
    /* Every ring is cut at one instant, so that no record comes without its causes. */
    uint64_t now_ns = clock_now_ns();
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct task_record));
    for (guint i = 0; i < lineage->rings->len; i++)
        task_record_take(lineage->rings->pdata[i], now_ns, records);
    g_array_sort(records, sorted_compare);
    for (guint i = 0; i < records->len; i++)
        follow(lineage, &g_array_index(records, struct task_record, i));
    g_hash_table_foreach_remove(lineage->kin, forget_if_long_gone, lineage);
}

bool lineage_has_gaps(const struct lineage *lineage)
{
    return lineage->has_gaps;
}
