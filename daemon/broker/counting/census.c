#include "broker/counting/census.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "broker/counting/task_record.h"
#include "broker/procfs.h"

enum {
    MOST_RINGS = 512,            /* unless one root needs more */
    ALL_RINGS_BYTES = 512 << 10, /* unless a page each is more */
    MAX_RING_BYTES = 64 << 10,
    /* Most threads that are younger will exit, and tell all. */
    LASTING_MS = 10,
};

/* An exiting thread writes to the rings of all CPUs, which the kernel guards against two writers
 * only if they are heirs of one event. So each event has its own, as far as their number allows. */
struct exit_ring {
    struct ring_reader *reader;
    size_t slot;
    guint end; /* of its records among those just taken */
};

struct census {
    const struct counter_plan *plan;
    census_report_fn *report;
    void *context;
    GArray *rings; /* some may have no reader */
    size_t n_roots;
    bool has_gaps;
};

static void close_ring(void *ring)
{
    ring_reader_free(((struct exit_ring *)ring)->reader);
}

struct census *census_new(const struct counter_plan *plan, census_report_fn *report, void *context)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){
        plan, report, context, g_array_new(false, true, sizeof(struct exit_ring)), 0, false};
    g_array_set_clear_func(census->rings, close_ring);
    return census;
}

void census_free(struct census *census)
{
    if (!census)
        return;
    g_array_unref(census->rings);
    g_free(census);
}

static struct ring_reader *ring_at(struct census *census, size_t place, size_t slot, int cpu,
                                   size_t n_rings)
{
    g_array_set_size(census->rings, MAX(census->rings->len, (guint)place + 1));
    struct exit_ring *ring = &g_array_index(census->rings, struct exit_ring, place);
    size_t bytes = (size_t)getpagesize();
    while (bytes < MAX_RING_BYTES && 2 * bytes * n_rings <= ALL_RINGS_BYTES)
        bytes *= 2;
    if (!ring->reader)
        *ring = (struct exit_ring){task_record_ring_new(cpu, bytes, &(struct error){0}), slot, 0};
    return ring->reader;
}

static void add_rings(struct census *census, const GArray *cpus, const struct bank *inherited,
                      size_t n_roots)
{
    size_t n_slots = census->plan->slots->len;
    size_t n_events = n_slots * cpus->len;
    size_t n_sets = MAX(MOST_RINGS / MAX(n_events, 1), 1);
    size_t first = census->n_roots++ % n_sets * n_events;
    for (size_t i = 0; i < n_events; i++) {
        int fd = bank_fd(inherited, i / n_slots, i % n_slots);
        if (fd < 0)
            continue;
        const struct ring_reader *ring =
            ring_at(census, first + i, i % n_slots, g_array_index(cpus, int, i / n_slots),
                    MIN(n_roots, n_sets) * n_events);
        census->has_gaps |= !ring || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_reader_fd(ring)) < 0;
    }
}

bool census_add_root(struct census *census, struct kin *root, const struct subject *subject,
                     const struct bank *inherited, size_t n_roots)
{
    root->own = bank_new(census->plan, &(struct subject){.id = subject->id,
                                                         .cpu = -1,
                                                         .from_exec = subject->from_exec,
                                                         .is_for_a_row = true});
    if (root->own && subject->exit_cpus)
        add_rings(census, subject->exit_cpus, inherited, n_roots);
    return root->own;
}

static void take_count(struct census *census, struct kin *kin, size_t slot, struct slot_value value)
{
    if (!kin->last_counts)
        kin->last_counts = g_new0(struct slot_value, census->plan->slots->len);
    slot_value_join(&kin->last_counts[slot], value);
}

static void take_on(struct census *census, struct kin *heir)
{
    heir->was_tried = true;
    heir->own =
        bank_new(census->plan, &(struct subject){.id = heir->tid, .cpu = -1, .is_for_a_row = true});
    census->has_gaps |= !heir->own && errno != ESRCH;
    if (heir->own)
        bank_enable(heir->own);
    struct task_status status;
    if (!heir->process->container_pid && procfs_status_of(heir->tid, &status))
        heir->process->container_pid = status.inner_pid;
}

static void look_after(struct census *census, struct kin *heir, bool takes_on_heirs)
{
    /* Its last counts hold all that its own events have. */
    if (heir->own && (heir->exited_ns || heir->last_counts))
        bank_free(MOVE(heir->own));
    if (takes_on_heirs && !heir->was_tried && !heir->exited_ns && !heir->last_counts &&
        clock_since(heir->born_ns, clock_now_ns()) >= LASTING_MS * NS_PER_MS)
        take_on(census, heir);
}

/* Where no last counts come, own events are all there is, and cannot begin too soon. */
static void look_after_unaided(struct census *census, struct kin *kin, bool takes_on_heirs)
{
    if (kin->own && (kin->is_replaced || (kin->exited_ns && !kin->is_root)))
        census_close(census, kin);
    if (takes_on_heirs && !kin->exited_ns &&
        (kin->is_replaced || !(kin->was_tried || kin->is_root)))
        take_on(census, kin);
    kin->is_replaced = false;
}

void census_catch_up(struct census *census, struct lineage *lineage, bool takes_on_heirs)
{
    /* Counts are taken first, so that the lineage has heard of each thread that wrote one. */
    g_autoptr(GArray) records = g_array_new(false, false, sizeof(struct task_record));
    for (guint i = 0; i < census->rings->len; i++) {
        struct exit_ring *ring = &g_array_index(census->rings, struct exit_ring, i);
        if (ring->reader)
            task_record_take(ring->reader, UINT64_MAX, records);
        ring->end = records->len;
    }
    lineage_catch_up(lineage);
    for (guint i = 0, at = 0; i < census->rings->len; i++) {
        const struct exit_ring *ring = &g_array_index(census->rings, struct exit_ring, i);
        for (; at < ring->end; at++) {
            const struct task_record *record = &g_array_index(records, struct task_record, at);
            struct kin *kin =
                record->kind == TASK_COUNT ? lineage_find(lineage, record->tid) : NULL;
            if (kin)
                take_count(census, kin, ring->slot, record->value);
            census->has_gaps |= record->kind == TASK_LOST;
        }
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, lineage_all(lineage));
    for (struct kin *kin; g_hash_table_iter_next(&each, NULL, (void **)&kin);)
        if (!census->plan->processor->tells_exits)
            look_after_unaided(census, kin, takes_on_heirs);
        else if (!kin->is_root)
            look_after(census, kin, takes_on_heirs);
}

void census_close(struct census *census, struct kin *kin)
{
    OWNED(tally) tally = tally_new(census->plan);
    if (kin->own)
        bank_read(kin->own, tally);
    if (kin->last_counts)
        tally_add(tally, kin->last_counts);
    if (kin->own || kin->last_counts)
        census->report(census->context, kin, tally);
    bank_free(MOVE(kin->own));
    g_free(MOVE(kin->last_counts));
}

bool census_has_gaps(const struct census *census)
{
    return census->has_gaps;
}
