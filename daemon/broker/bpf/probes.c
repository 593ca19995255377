#include "broker/bpf/probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "broker/bpf/program.h"
#include "broker/perf.h"
#include "broker/procfs.h"
#include "ipc/bounds.h"

#define UPROBE_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"
/* docs/modes.md has what a hit costs. */
#define MOST_HITS_PER_S 50000.0
#define MOST_HITS_AHEAD 50000.0

/* Those in one file of one process. */
struct cluster {
    int proc_fd;
    GArray *fds; /* of their links, each of which holds its event */
};

struct probes {
    struct bpf_object *object;
    uint32_t event_type;
    GPtrArray *clusters;
    uint64_t n_hits;
    uint64_t counted_ns;
    double hits_ahead; /* of the allowed rate */
};

static void cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    g_array_unref(cluster->fds);
    fd_close(&cluster->proc_fd);
    g_free(cluster);
}

DEFINE_OWNED(cluster);

struct probes *probes_new(const struct tracer *tracer, const struct mode *mode, struct error *err)
{
    g_autofree char *type = io_read_text_at(AT_FDCWD, UPROBE_TYPE_PATH);
    if (!type) {
        error_set(err, ERROR_UNSUPPORTED, 0, "use a kernel built with CONFIG_UPROBE_EVENTS",
                  "this kernel has no uprobes");
        return NULL;
    }
    OWNED(probes) probes = g_new0(struct probes, 1);
    probes->event_type = (uint32_t)g_ascii_strtoull(type, NULL, 10);
    probes->clusters = g_ptr_array_new_with_free_func((GDestroyNotify)cluster_free);
    probes->counted_ns = clock_now_ns();
    probes->object = program_open(probes_program, probes_program_size, err);
    if (!probes->object)
        return NULL;
    tracer_share(tracer, probes->object);
    program_leave_out(probes->object, mode->kind == MODE_ALLOC ? "timed" : "allocated");
    return program_load(probes->object, err) ? MOVE(probes) : NULL;
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    g_ptr_array_unref(probes->clusters);
    bpf_object__close(probes->object);
    g_free(probes);
}

static size_t count_probes(const struct probes *probes)
{
    size_t count = 0;
    for (guint i = 0; i < probes->clusters->len; i++)
        count += ((const struct cluster *)probes->clusters->pdata[i])->fds->len;
    return count;
}

/* Gives its link, or -1 with errno set. */
static int attach_one(const struct probes *probes, const struct probe_order *order, size_t index)
{
    const Ipc__Query *query = order->query;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", order->file);
    struct perf_event_attr attr = {.type = probes->event_type,
                                   .uprobe_path = (uintptr_t)path,
                                   .probe_offset = query->offsets[index]};
    OWNED_FD event = perf_open(&attr, (int)query->tid, -1, 0);
    LIBBPF_OPTS(bpf_link_create_opts, options,
                .perf_event.bpf_cookie = live_probe_cookie(query->target, (uint32_t)order->only_tid,
                                                           query->roles[index] % LIVE_ROLES));
    int link = event < 0
                   ? -1
                   : bpf_link_create(program_fd(probes->object), event, BPF_PERF_EVENT, &options);
    return MAX(link, -1);
}

static bool explain(int os_errno, struct error *err)
{
    if (os_errno == ESRCH)
        return error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
    if (os_errno == EACCES || os_errno == EPERM)
        return error_set(err, ERROR_DENIED, 0, "run pcd as root, with CAP_SYS_ADMIN",
                         "pcd may not place uprobes");
    return error_set(err, ERROR_FAILED, os_errno, NULL, "the kernel refused a uprobe");
}

bool probes_attach(struct probes *probes, const struct probe_order *order, struct error *err)
{
    const Ipc__Query *query = order->query;
    if (query->n_offsets != query->n_roles || !query->tid)
        return error_set(err, ERROR_MALFORMED, 0, NULL, "the worker's order makes no sense");
    if (count_probes(probes) + query->n_offsets > LIMIT_PROBES)
        return error_set(err, ERROR_LIMIT, 0, "record one process, with --container-pid or --pid",
                         "a recording may have %d probes at a time", LIMIT_PROBES);
    OWNED(cluster) cluster = g_new(struct cluster, 1);
    cluster->proc_fd = fcntl(order->proc_fd, F_DUPFD_CLOEXEC, 0);
    cluster->fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(cluster->fds, (GDestroyNotify)fd_close);
    for (size_t i = 0; i < query->n_offsets; i++) {
        int link = attach_one(probes, order, i);
        if (link < 0)
            return explain(errno, err);
        g_array_append_val(cluster->fds, link);
        if (procfs_has_gone(cluster->proc_fd)) /* its number may be another's by now */
            return explain(ESRCH, err);
    }
    g_ptr_array_add(probes->clusters, MOVE(cluster));
    return true;
}

void probes_sweep(struct probes *probes)
{
    for (guint i = probes->clusters->len; i-- > 0;)
        if (procfs_has_gone(((struct cluster *)probes->clusters->pdata[i])->proc_fd))
            g_ptr_array_remove_index(probes->clusters, i);
}

double probes_excess_hits_per_s(struct probes *probes)
{
    size_t n_cpus = (size_t)MAX(libbpf_num_possible_cpus(), 1);
    g_autofree uint64_t *by_cpu = g_new0(uint64_t, n_cpus);
    bpf_map_lookup_elem(program_map_fd(probes->object, "hits"), &(uint32_t){0}, by_cpu);
    uint64_t n_hits = 0;
    for (size_t i = 0; i < n_cpus; i++)
        n_hits += by_cpu[i];
    uint64_t now_ns = clock_now_ns();
    double span_s = clock_seconds(now_ns - probes->counted_ns);
    double n_new = (double)clock_since(probes->n_hits, n_hits);
    probes->n_hits = n_hits;
    probes->counted_ns = now_ns;
    probes->hits_ahead = MAX(probes->hits_ahead + n_new - MOST_HITS_PER_S * span_s, 0);
    return probes->hits_ahead > MOST_HITS_AHEAD ? n_new / span_s : 0;
}
