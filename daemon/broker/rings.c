#include "broker/rings.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    /* A sample ring holds this share of a busy CPU's second. Half of it is the worker's slack. */
    SLACK_DIVISOR = 4,
    MIN_BYTES = 128 << 10,
    MAX_BYTES = 16 << 20,
    MAX_TOTAL_BYTES = 256 << 20,
    MAX_SIDE_BAND_BYTES = 256 << 10,
};

struct rings {
    GArray *all; /* of struct ring; those of one CPU lie together, the side-band last */
    guint n_for_each;
};

static size_t mapped_bytes(const struct ring *ring)
{
    return (size_t)getpagesize() + ring->data_bytes;
}

static void close_ring(void *element)
{
    struct ring *ring = element;
    munmap(ring->mapping, mapped_bytes(ring));
    close(ring->fd);
}

/* The ring's owner is an idle event on the broker itself, so it outlives every target. */
static bool add_ring(struct rings *rings, struct ring ring, struct error *err)
{
    struct perf_event_attr attr = perf_dummy_attr();
    attr.watermark = 1;
    /* Side-band wakes the worker at once: a short process's files must be opened while it lives. */
    attr.wakeup_watermark = ring.side_band ? 1 : (uint32_t)(ring.data_bytes / 2);
    OWNED_FD fd = perf_open(&attr, 0, ring.cpu, 0);
    if (fd < 0)
        return perf_failed(errno, "anything", err);
    ring.mapping = mmap(NULL, mapped_bytes(&ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring.mapping == MAP_FAILED)
        return perf_lacks_locked_memory(err);
    ring.fd = MOVE_FD(fd);
    g_array_append_val(rings->all, ring);
    return true;
}

static bool add_all(struct rings *rings, const GArray *cpus, size_t bytes, struct error *err)
{
    g_array_set_size(rings->all, 0);
    for (guint i = 0; i < cpus->len; i++) {
        struct ring samples = {.cpu = g_array_index(cpus, int, i), .data_bytes = bytes};
        struct ring side_band = {.cpu = samples.cpu,
                                 .side_band = true,
                                 .data_bytes = MIN(bytes / 4, MAX_SIDE_BAND_BYTES)};
        if ((rings->n_for_each > 1 && !add_ring(rings, samples, err)) ||
            !add_ring(rings, side_band, err))
            return false;
    }
    return true;
}

static size_t wanted_bytes(const struct plan *plan)
{
    if (plan->live)
        return 4 * (size_t)MAX_SIDE_BAND_BYTES;
    uint64_t wanted = (uint64_t)plan_samples_per_s(plan) *
                      MAX(plan->sample[0].sample_stack_user, 4096) / SLACK_DIVISOR;
    size_t bytes = 4 * (size_t)MIN_BYTES;
    while (bytes < wanted && bytes < MAX_BYTES && 2 * bytes * plan->cpus->len <= MAX_TOTAL_BYTES)
        bytes *= 2;
    return bytes;
}

struct rings *rings_new(const struct plan *plan, struct error *err)
{
    OWNED(rings) rings = g_new0(struct rings, 1);
    rings->all = g_array_new(false, false, sizeof(struct ring));
    g_array_set_clear_func(rings->all, close_ring);
    rings->n_for_each = plan->live ? 1 : 2;
    for (size_t bytes = wanted_bytes(plan); bytes >= MIN_BYTES; bytes /= 2) {
        if (add_all(rings, plan->cpus, bytes, err))
            return MOVE(rings);
        if (err->kind != ERROR_LIMIT)
            break;
    }
    return NULL;
}

void rings_free(struct rings *rings)
{
    if (!rings)
        return;
    g_array_unref(rings->all);
    g_free(rings);
}

const struct ring *rings_get(const struct rings *rings, size_t cpu_index, bool side_band)
{
    return &g_array_index(rings->all, struct ring,
                          rings->n_for_each * cpu_index + (side_band ? rings->n_for_each - 1 : 0));
}
