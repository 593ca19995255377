#include "broker/vitals.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"
#include "broker/resources.h"
#include "broker/thread_watch.h"

/* Out of step with the usual period of a CPU quota, 100 ms. */
#define LOOK_S 0.037
#define LOOK_SHARE_OF_CPU 0.05

enum {
    LOOKS_PER_READING = 8,
    MAX_PROCESSES_READ = 64,
    MAX_LINES_READ = 20000,
    MAX_FILES = 256,
    MAX_FILE_NAME_BYTES = 40,
};

struct vitals {
    const struct target *target;
    uint32_t id;
    const struct rig *rig;
    struct thread_watch *threads;
    GHashTable *files;
    uint32_t n_cpus;
    ev_timer timer;
    unsigned n_looks;
    uint64_t start_ns;
    struct resources first;
    Pcd__Vitals known; /* as of the last reading */
};

static void note_code(struct vitals *v, pid_t pid)
{
    OWNED_FD proc_fd = procfs_open(pid);
    OWNED_FD fd = procfs_open_private(proc_fd, "maps", O_RDONLY);
    g_autoptr(FILE) maps = fd < 0 ? NULL : fdopen(MOVE_FD(fd), "r");
    char line[PATH_MAX + 128];
    for (int i = 0; maps && i < MAX_LINES_READ && fgets(line, sizeof line, maps); i++) {
        const char *name = strrchr(line, '/');
        if (name && strstr(line, " r-xp ") && g_hash_table_size(v->files) < MAX_FILES)
            g_hash_table_add(v->files,
                             g_utf8_make_valid(name + 1, (gssize)MIN(strcspn(name + 1, " \n"),
                                                                     MAX_FILE_NAME_BYTES)));
    }
}

static void note_processes(struct vitals *v)
{
    g_autoptr(GArray) pids = target_processes(v->target);
    cpu_set_t any;
    CPU_ZERO(&any);
    for (guint i = 0; i < MIN(pids->len, MAX_PROCESSES_READ); i++) {
        cpu_set_t own;
        if (sched_getaffinity(g_array_index(pids, pid_t, i), sizeof own, &own) == 0)
            CPU_OR(&any, &any, &own);
        note_code(v, g_array_index(pids, pid_t, i));
    }
    v->n_cpus = (uint32_t)CPU_COUNT(&any);
}

/* A sum over processes falls when one of them exits. */
static double growth(double before, double after)
{
    return after < before ? 0 : after - before;
}

static void take_reading(struct vitals *v)
{
    struct resources now = resources_read(v->target);
    Pcd__Vitals known = PCD__VITALS__INIT;
    thread_watch_describe(v->threads, &known);
    if (!known.threads && v->known.duration_ns)
        return;
    known.duration_ns = MAX(clock_now_ns() - v->start_ns, 1);
    known.user_ns = growth(v->first.user_ns, now.user_ns);
    known.kernel_ns = growth(v->first.kernel_ns, now.kernel_ns);
    known.read_bytes = growth(v->first.read_bytes, now.read_bytes);
    known.write_bytes = growth(v->first.write_bytes, now.write_bytes);
    known.cpu_stalled_ns = growth(v->first.stalled_ns[0], now.stalled_ns[0]);
    known.memory_stalled_ns = growth(v->first.stalled_ns[1], now.stalled_ns[1]);
    known.io_stalled_ns = growth(v->first.stalled_ns[2], now.stalled_ns[2]);
    known.memory_bytes = now.memory_bytes;
    known.memory_limit_bytes = now.memory_limit_bytes;
    v->known = known;
}

static void on_timer(G_GNUC_UNUSED struct ev_loop *loop, ev_timer *timer, G_GNUC_UNUSED int events)
{
    struct vitals *v = timer->data;
    uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    thread_watch_look(v->threads);
    if (++v->n_looks % LOOKS_PER_READING == 0)
        take_reading(v);
    double cost_s = clock_seconds(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    timer->repeat = MAX(LOOK_S, cost_s * v->rig->n_targets / LOOK_SHARE_OF_CPU);
}

struct vitals *vitals_new(const struct target *target, uint32_t id, const struct rig *rig)
{
    struct vitals *v = g_new0(struct vitals, 1);
    v->target = target;
    v->id = id;
    v->rig = rig;
    v->threads = thread_watch_new(target);
    v->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    note_processes(v);
    v->start_ns = clock_now_ns();
    v->first = resources_read(target);
    thread_watch_look(v->threads);
    take_reading(v);
    ev_timer_init(&v->timer, on_timer, LOOK_S, LOOK_S);
    v->timer.data = v;
    ev_timer_start(rig->loop, &v->timer);
    return v;
}

void vitals_free(struct vitals *v)
{
    if (!v)
        return;
    ev_timer_stop(v->rig->loop, &v->timer);
    thread_watch_free(v->threads);
    g_hash_table_unref(v->files);
    g_free(v);
}

void vitals_report(struct vitals *v, bool has_ended)
{
    if (!has_ended) {
        thread_watch_look(v->threads);
        take_reading(v);
    }
    guint n_files;
    g_autofree void **files = g_hash_table_get_keys_as_array(v->files, &n_files);
    Pcd__Vitals vitals = v->known;
    vitals.target = v->id;
    vitals.watched_ns = clock_now_ns() - v->start_ns;
    vitals.cpus = v->n_cpus;
    vitals.code_files = (char **)files;
    vitals.n_code_files = n_files;
    crew_forward(v->rig->crew,
                 &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_VITALS, vitals, &vitals));
}
