#include "worker/drain.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/sorted.h"

enum {
    MAX_PARKED_BYTES = 64 << 20,
    /* Side-band may go further: without it, every later sample could be misread. */
    MAX_PARKED_WITH_SIDE_BAND_BYTES = 96 << 20,
    /* A larger haul halves the rate, and a smaller one doubles it again. */
    LARGE_HAUL_BYTES = MAX_PARKED_BYTES / 2,
    SMALL_HAUL_BYTES = MAX_PARKED_BYTES / 8,
    UNASKED_MS = 50,
};

struct source {
    struct ring_reader *reader;
    uint32_t cpu;
    bool side_band;
};

/* While a record is parked its spans point nowhere. Their bytes follow each other in `tails`. */
struct parking {
    GArray *records;
    GByteArray *tails;
    GArray *execs; /* of struct exec */
    struct haul totals;
};

struct exec {
    uint64_t time_ns;
    uint32_t pid;
};

struct drain {
    GArray *sources;
    GPtrArray *live_rings;
    struct live_control *control;
    uint64_t n_lost_told; /* of its n_lost */
    uint32_t stride;      /* one sample in so many is kept, since the last hauls were large */
    GRand *dice;
    struct drain_habits habits;
    void (*wake)(void *);
    void *context;
    pthread_t thread;
    int stop_fd; /* -1 while there is no thread */
    GMutex lock; /* over the rings and `filling` */
    struct parking filling;
    struct parking taken;
};

static struct parking parking_make(void)
{
    return (struct parking){.records = g_array_new(false, false, sizeof(struct record)),
                            .tails = g_byte_array_sized_new(4096),
                            .execs = g_array_new(false, false, sizeof(struct exec))};
}

static void parking_clear(struct parking *parking)
{
    g_array_unref(parking->records);
    g_byte_array_unref(parking->tails);
    g_array_unref(parking->execs);
}

static size_t parked_bytes(const struct parking *parking)
{
    return parking->tails->len + parking->records->len * sizeof(struct record);
}

/* Keeps one sample in `stride` by chance, and fewer still as the room runs out. */
static bool survives_thinning(struct drain *drain, struct record *sample, uint32_t stride)
{
    size_t room = MAX_PARKED_BYTES - MIN(parked_bytes(&drain->filling), MAX_PARKED_BYTES - 1);
    stride = (uint32_t)MIN(stride * (MAX_PARKED_BYTES / room), LIVE_MAX_STRIDE);
    sample->sample.weight *= stride;
    return stride == 1 || g_rand_int_range(drain->dice, 0, (gint32)stride) == 0;
}

static void park(struct parking *parking, const struct record *record, bool side_band)
{
    struct haul *totals = &parking->totals;
    size_t used = parked_bytes(parking);
    bool full = used > (side_band ? MAX_PARKED_WITH_SIDE_BAND_BYTES : MAX_PARKED_BYTES);
    if (side_band && (full || record->kind == RECORD_LOST)) {
        totals->lost_side_band = true;
    } else if (record->kind == RECORD_LOST) {
        totals->losses.lost += record->n_lost;
    } else if (record->kind == RECORD_THROTTLE) {
        totals->losses.throttles++;
    } else if (full) {
        totals->losses.dropped +=
            record->kind == RECORD_SAMPLE ? record->sample.weight : record->kind == RECORD_TRACE;
    } else if (record->kind != RECORD_OTHER) {
        g_array_append_vals(parking->records, record, 1);
        g_byte_array_append(parking->tails, record->data.bytes, (guint)record->data.size);
        g_byte_array_append(parking->tails, record->kernel_chain.bytes,
                            (guint)record->kernel_chain.size);
        g_byte_array_append(parking->tails, record->python_frames.bytes,
                            (guint)record->python_frames.size);
        g_byte_array_append(parking->tails, record->trace.bytes, (guint)record->trace.size);
        if (record->kind == RECORD_EXEC)
            g_array_append_vals(parking->execs, &(struct exec){record->time_ns, record->pid}, 1);
    }
}

static void empty_live_ring(struct drain *drain, struct live_ring *ring, uint64_t cut_ns)
{
    for (struct span raw; live_ring_peek(ring, &raw); live_ring_pop(ring, raw)) {
        struct record record;
        if (!record_decode_live(raw, &record))
            continue;
        if (record.time_ns > cut_ns)
            break;
        /* The sampler has applied the stride. */
        if (record.kind != RECORD_SAMPLE || survives_thinning(drain, &record, 1))
            park(&drain->filling, &record, false);
    }
}

/* Stops every ring at one instant, read before any of them. The kernel has written a fork, exec or
 * mmap before the task goes on to anything that could be sampled, so each sample up to that instant
 * comes with all that it depends on, and nothing has to be held back for stragglers. */
static void empty_rings(struct drain *drain)
{
    uint64_t cut_ns = clock_now_ns();
    for (guint i = 0; i < drain->sources->len; i++) {
        const struct source *source = &g_array_index(drain->sources, struct source, i);
        for (struct span raw; ring_reader_peek(source->reader, &raw);) {
            struct record record;
            /* The bare samples by which the BPF sampler wakes us fail here, as cut short. */
            if (record_decode(raw, drain->habits.has_period, &record)) {
                if (record.time_ns > cut_ns)
                    break;
                record.cpu = source->cpu;
                if (record.kind != RECORD_SAMPLE ||
                    survives_thinning(drain, &record, drain->stride))
                    park(&drain->filling, &record, source->side_band);
            }
            ring_reader_pop(source->reader, raw);
        }
    }
    for (guint i = 0; i < drain->live_rings->len; i++)
        empty_live_ring(drain, drain->live_rings->pdata[i], cut_ns);
    drain->filling.totals.through_ns = cut_ns;
}

void drain_fetch(struct drain *drain)
{
    g_mutex_lock(&drain->lock);
    empty_rings(drain);
    g_mutex_unlock(&drain->lock);
}

static void *run(void *context)
{
    struct drain *drain = context;
    guint n_rings = drain->sources->len;
    g_autofree struct pollfd *waits = g_new0(struct pollfd, n_rings + 1);
    for (guint i = 0; i < n_rings; i++) {
        int fd = ring_reader_fd(g_array_index(drain->sources, struct source, i).reader);
        waits[i] = (struct pollfd){.fd = fd, .events = POLLIN};
    }
    waits[n_rings] = (struct pollfd){.fd = drain->stop_fd, .events = POLLIN};

    int timeout_ms = drain->habits.goes_unasked ? UNASKED_MS : -1;
    for (long n_ready; (n_ready = TEMP_FAILURE_RETRY(poll(waits, n_rings + 1, timeout_ms))) >= 0 &&
                       !waits[n_rings].revents;) {
        drain_fetch(drain);
        if (n_ready)
            drain->wake(drain->context);
    }
    return NULL;
}

static void clear_source(void *element)
{
    ring_reader_free(((struct source *)element)->reader);
}

struct drain *drain_new(void)
{
    struct drain *drain = g_new0(struct drain, 1);
    drain->sources = g_array_new(false, false, sizeof(struct source));
    g_array_set_clear_func(drain->sources, clear_source);
    drain->live_rings = g_ptr_array_new_with_free_func((GDestroyNotify)live_ring_free);
    drain->stride = 1;
    drain->dice = g_rand_new_with_seed(0);
    drain->stop_fd = -1;
    g_mutex_init(&drain->lock);
    drain->filling = parking_make();
    drain->taken = parking_make();
    return drain;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    if (drain->stop_fd >= 0) {
        eventfd_write(drain->stop_fd, 1);
        pthread_join(drain->thread, NULL);
        close(drain->stop_fd);
    }
    g_array_unref(drain->sources);
    g_ptr_array_unref(drain->live_rings);
    if (drain->control)
        munmap(drain->control, sizeof *drain->control);
    g_rand_free(drain->dice);
    parking_clear(&drain->filling);
    parking_clear(&drain->taken);
    g_mutex_clear(&drain->lock);
    g_free(drain);
}

void drain_add_ring(struct drain *drain, struct ring_reader *reader, uint32_t cpu, bool side_band)
{
    g_array_append_vals(drain->sources, &(struct source){reader, cpu, side_band}, 1);
}

void drain_add_live_ring(struct drain *drain, struct live_ring *ring)
{
    g_ptr_array_add(drain->live_rings, ring);
}

bool drain_add_live_control(struct drain *drain, int fd, struct error *err)
{
    void *control = mmap(NULL, sizeof *drain->control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (control == MAP_FAILED)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot map the BPF sampler's controls");
    drain->control = control;
    return true;
}

struct live_control *drain_live_control(const struct drain *drain)
{
    return drain->control;
}

bool drain_start(struct drain *drain, struct drain_habits habits, void (*wake)(void *),
                 void *context, struct error *err)
{
    drain->habits = habits;
    drain->wake = wake;
    drain->context = context;
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    int failure = drain->stop_fd < 0 ? errno : pthread_create(&drain->thread, NULL, run, drain);
    if (!failure)
        return true;
    fd_close(&drain->stop_fd);
    return error_set(err, ERROR_FAILED, failure, NULL, "cannot start the thread that drains rings");
}

/* Under the lock, with the haul just taken. */
static void set_pace(struct drain *drain)
{
    size_t bytes = parked_bytes(&drain->taken);
    if (bytes > LARGE_HAUL_BYTES)
        drain->stride = MIN(drain->stride * 2, LIVE_MAX_STRIDE);
    else if (bytes < SMALL_HAUL_BYTES)
        drain->stride = MAX(drain->stride / 2, 1);
    if (!drain->control)
        return;
    drain->control->stride = drain->stride;
    uint64_t n_lost = __atomic_load_n(&drain->control->n_lost, __ATOMIC_RELAXED);
    drain->taken.totals.losses.lost += n_lost - drain->n_lost_told;
    drain->n_lost_told = n_lost;
}

struct haul drain_take(struct drain *drain)
{
    struct parking empty = drain->taken;
    g_array_set_size(empty.records, 0);
    g_byte_array_set_size(empty.tails, 0);
    g_array_set_size(empty.execs, 0);
    empty.totals = (struct haul){0};

    g_mutex_lock(&drain->lock);
    empty_rings(drain);
    drain->taken = drain->filling;
    drain->filling = empty;
    set_pace(drain);
    g_mutex_unlock(&drain->lock);

    GArray *records = drain->taken.records;
    const uint8_t *tail = drain->taken.tails->data;
    for (guint i = 0; i < records->len; i++) {
        struct record *record = &g_array_index(records, struct record, i);
        record->data.bytes = tail;
        record->kernel_chain.bytes = tail + record->data.size;
        record->python_frames.bytes = record->kernel_chain.bytes + record->kernel_chain.size;
        record->trace.bytes = record->python_frames.bytes + record->python_frames.size;
        tail = record->trace.bytes + record->trace.size;
    }
    g_array_sort(records, sorted_compare);

    struct haul haul = drain->taken.totals;
    haul.records = (const struct record *)records->data;
    haul.n_records = records->len;
    return haul;
}

static bool holds_exec(const struct parking *parking, uint32_t pid, uint64_t since_ns)
{
    for (guint i = 0; i < parking->execs->len; i++) {
        const struct exec *exec = &g_array_index(parking->execs, struct exec, i);
        if (exec->pid == pid && exec->time_ns > since_ns)
            return true;
    }
    return false;
}

bool drain_saw_exec(struct drain *drain, uint32_t pid, uint64_t since_ns)
{
    g_mutex_lock(&drain->lock);
    empty_rings(drain);
    bool saw =
        holds_exec(&drain->taken, pid, since_ns) || holds_exec(&drain->filling, pid, since_ns);
    g_mutex_unlock(&drain->lock);
    return saw;
}
