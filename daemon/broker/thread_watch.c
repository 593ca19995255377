#include "broker/thread_watch.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

enum {
    LOOKS_PER_LIST = 5, /* finding a process's descendants means reading all of /proc */
    /* A 32-bit x86 program's two futex calls. No call of ours with these numbers sleeps. */
    I386_FUTEX = 240,
    I386_FUTEX_TIME64 = 422,
    /* What glibc and Rust leave in a mutex that has waiters. musl sets the top bit. */
    CONTENDED = 2,
    MAX_LOCKS = 4096,
};

/* A futex that threads have waited on as they would on a mutex. */
struct lock {
    pid_t first_waiter;
    bool is_shared; /* by another waiter: musl's conditions look the same, but have one each */
    uint64_t n_waits;
};

struct watched {
    uint64_t ran_ns;
    uint64_t waited_ns;
    uint64_t last_look;
    bool is_asleep;
    struct lock *lock; /* that it sleeps on, or NULL */
};

struct thread_watch {
    const struct target *target;
    GArray *pids;
    GHashTable *threads; /* struct watched, by ID */
    GHashTable *locks;   /* by process and address */
    uint64_t n_looks;
    uint64_t n_threads; /* at the last look */
    uint64_t n_runnable;
    uint64_t n_on_disk;
    uint64_t runqueue_ns;
    bool has_run_queue_times;
    bool was_denied;
};

struct thread_watch *thread_watch_new(const struct target *target)
{
    struct thread_watch *watch = g_new0(struct thread_watch, 1);
    watch->target = target;
    watch->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    watch->locks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return watch;
}

void thread_watch_free(struct thread_watch *watch)
{
    if (!watch)
        return;
    if (watch->pids)
        g_array_unref(watch->pids);
    g_hash_table_unref(watch->threads);
    g_hash_table_unref(watch->locks);
    g_free(watch);
}

bool thread_watch_is_lock_wait(const char *text, uint64_t *address)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    *address = strtoull(rest, &rest, 16);
    uint64_t operation = strtoull(rest, &rest, 16) & 0x7f;
    uint32_t expected = (uint32_t)strtoull(rest, &rest, 16);
    bool is_futex = number == SYS_futex || number == I386_FUTEX || number == I386_FUTEX_TIME64;
    return is_futex &&
           (operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
            (operation == FUTEX_WAIT && expected >> 31) ||
            ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && expected == CONTENDED));
}

static struct lock *find_lock(struct thread_watch *watch, int proc_fd, pid_t pid, pid_t tid)
{
    OWNED_FD fd = procfs_open_private(proc_fd, "syscall", O_RDONLY);
    char text[256] = "";
    bool is_read = read(fd, text, sizeof text - 1) > 0;
    watch->was_denied |= !is_read && procfs_status(proc_fd, &(struct task_status){0});
    uint64_t address;
    if (!is_read || !thread_watch_is_lock_wait(text, &address))
        return NULL;
    g_autofree char *key = g_strdup_printf("%d %" G_GINT64_MODIFIER "x", pid, address);
    struct lock *lock = g_hash_table_lookup(watch->locks, key);
    if (!lock && g_hash_table_size(watch->locks) == MAX_LOCKS)
        return NULL;
    if (!lock) {
        lock = g_memdup2(&(struct lock){.first_waiter = tid}, sizeof *lock);
        g_hash_table_insert(watch->locks, MOVE(key), lock);
    }
    lock->is_shared |= lock->first_waiter != tid;
    return lock;
}

/* Gives whether the thread may have run since the last look. */
static bool read_times(struct thread_watch *watch, int proc_fd, struct watched *thread)
{
    g_autofree char *text = io_read_text_at(proc_fd, "schedstat");
    char *rest = text ? text : "";
    uint64_t ran_ns = strtoull(rest, &rest, 10);
    uint64_t waited_ns = strtoull(rest, &rest, 10);
    if (watch->n_looks)
        watch->runqueue_ns += clock_since(thread->waited_ns, waited_ns);
    watch->has_run_queue_times |= waited_ns > 0;
    bool has_run = !ran_ns || ran_ns != thread->ran_ns;
    thread->ran_ns = ran_ns;
    thread->waited_ns = waited_ns;
    return has_run;
}

static void look_at(struct thread_watch *watch, pid_t pid, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d", pid, tid);
    OWNED_FD proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct task_stat stat;
    if (!procfs_stat(proc_fd, &stat) || stat.state == 'Z')
        return;
    struct watched *thread = g_hash_table_lookup(watch->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(struct watched, 1);
        g_hash_table_insert(watch->threads, GINT_TO_POINTER(tid), thread);
    }
    bool has_run = read_times(watch, proc_fd, thread);
    if (stat.state != 'S')
        thread->lock = NULL;
    else if (has_run || !thread->is_asleep)
        thread->lock = find_lock(watch, proc_fd, pid, tid);
    thread->is_asleep = stat.state == 'S';
    thread->last_look = watch->n_looks;

    watch->n_threads++;
    watch->n_runnable += stat.state == 'R';
    watch->n_on_disk += stat.state == 'D';
    if (thread->lock)
        thread->lock->n_waits++;
}

static gboolean has_gone(G_GNUC_UNUSED void *tid, void *thread, void *watch)
{
    /* Not at once: a listing of /proc can skip a thread, which would then seem new. */
    return ((struct watched *)thread)->last_look + LOOKS_PER_LIST <
           ((struct thread_watch *)watch)->n_looks;
}

void thread_watch_look(struct thread_watch *watch)
{
    const struct target *target = watch->target;
    if (target_is_cgroup(target) || watch->n_looks % LOOKS_PER_LIST == 0) {
        if (watch->pids)
            g_array_unref(watch->pids);
        watch->pids = target_processes(target);
    }
    watch->n_threads = 0;
    for (guint i = 0; i < watch->pids->len; i++) {
        pid_t pid = g_array_index(watch->pids, pid_t, i);
        g_autoptr(GArray) tids = procfs_threads(pid);
        for (guint j = 0; j < tids->len; j++)
            if (target->kind != PCD__TARGET__KIND__THREAD ||
                g_array_index(tids, pid_t, j) == target->task)
                look_at(watch, pid, g_array_index(tids, pid_t, j));
    }
    g_hash_table_foreach_remove(watch->threads, has_gone, watch);
    watch->n_looks++;
}

void thread_watch_describe(const struct thread_watch *watch, Pcd__Vitals *vitals)
{
    double n_looks = (double)watch->n_looks;
    vitals->processes = watch->pids->len;
    vitals->threads = (uint32_t)watch->n_threads;
    vitals->runnable_threads = (double)watch->n_runnable / n_looks;
    vitals->disk_threads = (double)watch->n_on_disk / n_looks;
    vitals->runqueue_ns = watch->has_run_queue_times ? (double)watch->runqueue_ns : NAN;
    GHashTableIter each;
    g_hash_table_iter_init(&each, watch->locks);
    for (struct lock *lock; g_hash_table_iter_next(&each, NULL, (void **)&lock);)
        *(lock->is_shared ? &vitals->lock_threads : &vitals->lone_lock_threads) +=
            (double)lock->n_waits / n_looks;
    if (watch->was_denied && !g_hash_table_size(watch->locks))
        vitals->lock_threads = vitals->lone_lock_threads = NAN;
}
