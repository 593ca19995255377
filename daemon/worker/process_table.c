#include "worker/process_table.h"

#include <string.h>

#include "base/clock.h"
#include "worker/maps_file.h"

enum {
    /* A task goes on running for a moment after its exit record. */
    EXIT_GRACE_MS = 500,
    REREAD_INTERVAL_MS = 1000,
};

struct departure {
    uint64_t time_ns;
    uint64_t serial;
    uint32_t pid;
    uint32_t tid;
};

struct process_table {
    struct broker_link *broker;
    struct module_table *modules;
    struct drain *drain;
    struct workshop *workshop;
    GHashTable *processes; /* by key_of */
    GArray *departures;    /* oldest first */
    uint64_t last_serial;
};

static void free_thread(void *element)
{
    struct thread *thread = element;
    g_free(thread->event_by_cpu);
    g_free(thread);
}

static void free_process(void *element)
{
    struct process *process = element;
    g_hash_table_unref(process->threads);
    address_space_free(process->space);
    runtime_free(process->runtime);
    g_free(process);
}

struct process_table *process_table_new(struct broker_link *broker, struct module_table *modules,
                                        struct drain *drain, struct workshop *workshop)
{
    struct process_table *table = g_new0(struct process_table, 1);
    table->broker = broker;
    table->modules = modules;
    table->drain = drain;
    table->workshop = workshop;
    table->processes = g_hash_table_new_full(NULL, NULL, NULL, free_process);
    table->departures = g_array_new(false, false, sizeof(struct departure));
    return table;
}

void process_table_free(struct process_table *table)
{
    if (!table)
        return;
    g_hash_table_unref(table->processes);
    g_array_unref(table->departures);
    g_free(table);
}

/* The kernel writes 0 for a task outside our PID namespace, and -1 for one already reaped. */
static uint32_t known_id(uint32_t id)
{
    return id <= INT32_MAX ? id : 0;
}

/* Each target has its own stand-in for tasks with no number. */
static void *key_of(uint32_t target, uint32_t pid)
{
    return GUINT_TO_POINTER(pid ? pid : ~target);
}

static void set_name(char name[TASK_NAME_BYTES], const uint8_t *bytes, size_t size)
{
    memset(name, 0, TASK_NAME_BYTES);
    if (size)
        memcpy(name, bytes, MIN(size, TASK_NAME_BYTES - 1));
}

static struct thread *add_thread(struct process *process, uint32_t tid, const char *name)
{
    struct thread *thread = g_new0(struct thread, 1);
    thread->process = process;
    thread->tid = tid;
    g_strlcpy(thread->name, name, sizeof thread->name);
    g_hash_table_insert(process->threads, GUINT_TO_POINTER(tid), thread);
    return thread;
}

static struct thread *find_thread(const struct process *process, uint32_t tid)
{
    return g_hash_table_lookup(process->threads, GUINT_TO_POINTER(tid));
}

/* Replaces any earlier process of that PID. */
static struct process *add_process(struct process_table *table, uint32_t target, uint32_t pid,
                                   const char *name, const struct process *parent)
{
    struct process *process = g_new0(struct process, 1);
    process->serial = ++table->last_serial;
    process->target = target;
    process->pid = pid;
    g_strlcpy(process->name, name, sizeof process->name);
    process->space = address_space_new(parent ? parent->space : NULL);
    if (parent && parent->runtime)
        process->runtime = runtime_new(table->workshop, pid, parent->runtime);
    process->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    add_thread(process, pid, name);
    g_hash_table_insert(table->processes, key_of(target, pid), process);
    return process;
}

static Ipc__Answer *ask(const struct process_table *table, Ipc__Query__Kind kind,
                        const struct process *process, uint32_t tid, int *fd)
{
    Ipc__Query query = IPC__QUERY__INIT;
    query.kind = kind;
    query.target = process->target;
    query.tid = tid; /* not the PID: a leader that has exited shows no mappings */
    struct error err;
    OWNED_MESSAGE(Ipc__Answer) answer = broker_link_ask(table->broker, &query, fd, &err);
    return answer && answer->pid == process->pid ? MOVE(answer) : NULL;
}

static void map(struct process_table *table, struct process *process, struct sighting seen,
                uint64_t time_ns)
{
    seen.target = process->target;
    struct module *module = module_table_find(table->modules, &seen);
    address_space_map(process->space, seen.mapping, module);
    if (!runtime_is_needed(&seen, module))
        return;
    if (!process->runtime)
        process->runtime = runtime_new(table->workshop, process->pid, NULL);
    runtime_turn_to(process->runtime, process->target, seen.tid, time_ns);
    runtime_map(process->runtime, &seen, module);
}

/* /proc shows the present, and `time_ns` is a moment ago. */
static void read_process(struct process_table *table, struct process *process, uint32_t tid,
                         uint64_t time_ns)
{
    process->is_stale = false;
    process->read_ns = time_ns;
    OWNED_FD fd = -1;
    OWNED_MESSAGE(Ipc__Answer) answer = ask(table, IPC__QUERY__KIND__MAPS, process, tid, &fd);
    if (!answer)
        return;
    process->container_pid = answer->container_pid;
    g_autoptr(GArray) entries = maps_file_read(MOVE_FD(fd));
    /* After an exec in between, these are another program's mappings, and would give wrong names.
     */
    if (drain_saw_exec(table->drain, process->pid, time_ns))
        return;

    /* A leader that has exited shows none. Its other threads do. */
    process->is_stale = !entries->len && tid == process->pid && !process->read_before;
    process->read_before = true;
    if (!*process->name) {
        set_name(process->name, answer->process_name.data, answer->process_name.len);
        add_thread(process, process->pid, process->name);
    }
    for (guint i = 0; i < entries->len; i++) {
        const struct maps_entry *entry = &g_array_index(entries, struct maps_entry, i);
        map(table, process,
            (struct sighting){.tid = tid, .mapping = &entry->mapping, .path = entry->path},
            time_ns);
    }
}

static struct process *find_process(const struct process_table *table, uint32_t target,
                                    uint32_t pid)
{
    return g_hash_table_lookup(table->processes, key_of(target, pid));
}

struct process *process_table_find(const struct process_table *table, uint32_t pid)
{
    return pid ? find_process(table, 0, pid) : NULL;
}

/* No record announces a process that was already running, or that came in from outside. */
static struct process *need_process(struct process_table *table, uint32_t target, uint32_t pid,
                                    uint32_t tid, uint64_t time_ns)
{
    struct process *process = find_process(table, target, pid);
    if (!process) {
        process = add_process(table, target, pid, "", NULL);
        process->is_stale = true;
    }
    process->target = target; /* it may have been moved from one cgroup to another */
    if (process->is_stale && pid)
        read_process(table, process, tid, time_ns);
    return process;
}

void process_table_meet(struct process_table *table, uint32_t target, uint32_t pid,
                        uint64_t time_ns)
{
    if (!find_process(table, target, pid))
        need_process(table, target, pid, pid, time_ns);
}

static void follow_fork(struct process_table *table, uint32_t target, const struct record *record)
{
    struct process *parent = need_process(table, target, known_id(record->parent.pid),
                                          record->parent.tid, record->time_ns);
    const struct thread *creator = find_thread(parent, record->parent.tid);
    char name[TASK_NAME_BYTES];
    g_strlcpy(name, creator ? creator->name : "", sizeof name);
    if (record->pid == parent->pid)
        add_thread(parent, record->tid, name);
    else
        add_process(table, target, record->pid, *name ? name : parent->name, parent);
}

static void follow_exec(struct process_table *table, uint32_t target, const struct record *record)
{
    const struct process *before = find_process(table, target, record->pid);
    uint32_t container_pid = before ? before->container_pid : 0;
    struct process *process =
        add_process(table, target, record->pid, (const char *)record->data.bytes, NULL);
    process->container_pid = container_pid;
    process->in_exec = true;
}

static void follow_rename(struct process *process, const struct record *record)
{
    struct thread *thread = find_thread(process, record->tid);
    thread = thread ? thread : add_thread(process, record->tid, "");
    set_name(thread->name, record->data.bytes, record->data.size);
    thread->entry = (struct segment_id){0};
    if (record->tid == record->pid) {
        set_name(process->name, record->data.bytes, record->data.size);
        process->entry = (struct segment_id){0};
    }
}

static void follow_exit(struct process_table *table, struct process *process,
                        const struct record *record)
{
    struct thread *thread = find_thread(process, record->tid);
    thread = thread ? thread : add_thread(process, record->tid, process->name);
    thread->has_exited = true;
    struct departure departure = {record->time_ns, process->serial, record->pid, record->tid};
    g_array_append_val(table->departures, departure);
}

void process_table_follow(struct process_table *table, uint32_t target, const struct record *record)
{
    if (!known_id(record->pid))
        return;
    struct process *known = find_process(table, target, record->pid);
    switch (record->kind) {
    case RECORD_FORK:
        follow_fork(table, target, record);
        break;
    case RECORD_EXEC:
        follow_exec(table, target, record);
        break;
    case RECORD_MAP:
        map(table, need_process(table, target, record->pid, record->tid, record->time_ns),
            (struct sighting){.tid = record->tid,
                              .mapping = &record->map,
                              .path = (const char *)record->data.bytes,
                              .mapped_ns = record->time_ns},
            record->time_ns);
        break;
    case RECORD_RENAME:
        follow_rename(need_process(table, target, record->pid, record->tid, record->time_ns),
                      record);
        break;
    case RECORD_CODE:
        if (known && known->runtime)
            runtime_learn(known->runtime, record);
        break;
    case RECORD_EXIT:
        if (known)
            follow_exit(table, known, record);
        break;
    default:
        break;
    }
}

/* Only for threads that are sampled, and once: one that has gone keeps its process's name. */
static void describe_thread(const struct process_table *table, struct thread *thread)
{
    struct process *process = thread->process;
    OWNED_FD none = -1;
    OWNED_MESSAGE(Ipc__Answer) answer =
        thread->has_exited ? NULL
                           : ask(table, IPC__QUERY__KIND__THREAD, process, thread->tid, &none);
    if (answer)
        process->container_pid = answer->container_pid;
    if (answer && !*thread->name)
        set_name(thread->name, answer->thread_name.data, answer->thread_name.len);
    if (!*thread->name)
        g_strlcpy(thread->name, process->name, sizeof thread->name);
}

struct thread *process_table_thread(struct process_table *table, uint32_t target,
                                    const struct record *sample)
{
    uint32_t pid = known_id(sample->pid);
    uint32_t tid = pid ? known_id(sample->tid) : 0;
    struct process *process = need_process(table, target, pid, tid, sample->time_ns);
    struct thread *thread = find_thread(process, tid);
    thread = thread ? thread : add_thread(process, tid, "");
    thread->has_exited |= !tid;
    if (sample->sample.container_pid && pid)
        process->container_pid = sample->sample.container_pid;
    if (process->runtime)
        runtime_turn_to(process->runtime, target, tid, sample->time_ns);
    bool is_new = !thread->entry.id;
    if (is_new && (!*thread->name || !process->container_pid))
        describe_thread(table, thread);
    return thread;
}

void process_table_doubt(struct process *process, uint64_t time_ns)
{
    process->is_stale |= clock_since(process->read_ns, time_ns) > REREAD_INTERVAL_MS * NS_PER_MS;
}

void process_table_doubt_all(struct process_table *table)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->processes);
    for (struct process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);) {
        /* It may have called exec unseen, and the old mappings would then give wrong names. */
        address_space_free(process->space);
        process->space = address_space_new(NULL);
        runtime_free(MOVE(process->runtime));
        process->is_stale = true;
    }
}

void process_table_sweep(struct process_table *table, uint64_t time_ns, bool has_per_thread_events)
{
    guint n_done = 0;
    for (; n_done < table->departures->len; n_done++) {
        const struct departure *gone = &g_array_index(table->departures, struct departure, n_done);
        if (clock_since(gone->time_ns, time_ns) < EXIT_GRACE_MS * NS_PER_MS)
            break;
        struct process *process = find_process(table, 0, gone->pid);
        const struct thread *thread = process ? find_thread(process, gone->tid) : NULL;
        if (!thread || process->serial != gone->serial || !thread->has_exited)
            continue;
        if (has_per_thread_events && gone->tid == gone->pid)
            message_free(ask(table, IPC__QUERY__KIND__REJOIN, process, gone->pid, &(int){-1}));
        g_hash_table_remove(process->threads, GUINT_TO_POINTER(gone->tid));
        if (!g_hash_table_size(process->threads))
            g_hash_table_remove(table->processes, key_of(0, gone->pid));
    }
    g_array_remove_range(table->departures, 0, n_done);
}

void process_table_release(struct process_table *table, uint32_t target)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, table->processes);
    for (struct process *process; g_hash_table_iter_next(&each, NULL, (void **)&process);)
        if (process->target == target)
            g_hash_table_iter_remove(&each);
}
