#include "worker/modes/calls.h"

#include "base/clock.h"

#define GOROUTINE_KEY (UINT64_C(1) << 63)

enum {
    MAX_OPEN = 65536,
    MAX_KEPT = 262144,
    /* Where Go keeps its goroutine, as DWARF numbers the registers. */
    G_ON_X86 = 14,
    G_ON_ARM64 = 28,
};

/* One that has begun. Those of a thread or a goroutine are linked from the innermost. */
struct call {
    struct calls *calls;
    struct call *outer;
    uint64_t depth;
    struct entry whole;
    uint64_t known_ns; /* what its parts, and the calls inside it, account for */
    GArray *parts;     /* of struct entry; NULL while it has none */
};

struct calls {
    struct desk *desk;
    GHashTable *open; /* the innermost, by key_of */
    size_t n_open;
    size_t n_kept; /* parts */
    uint64_t n_abandoned;
};

/* Gives the one around it. */
static struct call *drop(struct call *call)
{
    struct call *outer = call->outer;
    call->calls->n_open--;
    if (call->parts) {
        call->calls->n_kept -= call->parts->len;
        g_array_unref(call->parts);
    }
    entry_clear(&call->whole);
    g_free(call);
    return outer;
}

static void drop_all(void *innermost)
{
    while (innermost)
        innermost = drop(innermost);
}

struct calls *calls_new(struct desk *desk)
{
    struct calls calls = {desk, .open = g_hash_table_new_full(NULL, NULL, NULL, drop_all)};
    return g_memdup2(&calls, sizeof calls);
}

void calls_free(struct calls *calls)
{
    if (!calls)
        return;
    g_hash_table_unref(calls->open);
    g_free(calls);
}

static uint64_t key_of(const struct record *record, uint64_t goroutine)
{
    return goroutine ? GOROUTINE_KEY | (goroutine ^ (uint64_t)record->pid << 40) : record->tid;
}

static uint64_t owner_of(void *context, const struct sign *sign)
{
    const struct calls *calls = context;
    const struct record *record = sign->record;
    const struct architecture *architecture = record->sample.architecture;
    uint64_t g = 0;
    if (architecture)
        registers_get(&record->sample.user,
                      architecture_register(
                          architecture, architecture->has_link_register ? G_ON_ARM64 : G_ON_X86),
                      &g);
    return key_of(record,
                  g_hash_table_contains(calls->open, GSIZE_TO_POINTER(key_of(record, g))) ? g : 0);
}

static void add_part(void *context, const struct entry *entry, uint64_t owner)
{
    struct calls *calls = context;
    struct call *call = g_hash_table_lookup(calls->open, GSIZE_TO_POINTER(owner));
    if (!call)
        return;
    if (calls->n_kept == MAX_KEPT) {
        segment_add_losses(calls->desk->segment, (struct losses){.dropped = 1});
        return;
    }
    if (!call->parts) {
        call->parts = g_array_new(false, false, sizeof *entry);
        g_array_set_clear_func(call->parts, entry_clear);
    }
    struct entry part = entry_copy(entry);
    g_array_append_val(call->parts, part);
    call->known_ns += part.weight;
    calls->n_kept++;
}

struct waits_callbacks calls_callbacks(struct calls *calls)
{
    return (struct waits_callbacks){owner_of, add_part, calls};
}

static struct call *finish(struct call *call, uint64_t key, uint64_t end_ns)
{
    struct desk *desk = call->calls->desk;
    struct entry whole = call->whole;
    whole.weight = whole.detail.call_ns = MAX(clock_since(whole.time_ns, end_ns), 1);
    for (guint i = 0; call->parts && i < call->parts->len; i++) {
        struct entry *part = &g_array_index(call->parts, struct entry, i);
        part->detail.call_ns = whole.weight;
        desk_put(desk, part);
    }
    desk_put(desk, &whole);
    if (call->outer)
        call->outer->known_ns += whole.weight;
    /* No thread waits for a goroutine that is parked. */
    whole.weight = clock_since(call->known_ns, whole.weight);
    whole.series = 0;
    whole.detail.state = PCD__STATE__STATE_OTHER;
    if (key & GOROUTINE_KEY && whole.weight > 2 * desk->start->cpu_period_ns)
        desk_put(desk, &whole);
    return drop(call);
}

static struct call *begin(struct calls *calls, struct call *outer, const struct sign *sign)
{
    if (calls->n_open == MAX_OPEN)
        return outer;
    struct site *function = address_space_find(sign->thread->process->space,
                                               sign->record->sample.user.value[REGISTER_PC]);
    struct call call = {calls, outer, sign->trace.size,
                        .whole = {.glimpse = desk_glimpse_at(calls->desk, sign->thread, function),
                                  .time_ns = sign->record->time_ns,
                                  .series = 1}};
    calls->n_open++;
    return g_memdup2(&call, sizeof call);
}

static void take_probe(struct calls *calls, const struct sign *sign)
{
    const struct live_trace *trace = &sign->trace;
    uint64_t key = key_of(sign->record, trace->address);
    struct call *call = g_hash_table_lookup(calls->open, GSIZE_TO_POINTER(key));
    g_hash_table_steal(calls->open, GSIZE_TO_POINTER(key));
    /* The stack has been unwound past these, as by an exception. */
    bool is_entry = trace->kind == LIVE_TRACE_ENTRY;
    for (; call && (int64_t)(call->depth - trace->size) >= !is_entry; call = drop(call))
        calls->n_abandoned++;
    if (is_entry)
        call = begin(calls, call, sign);
    else if (call && call->depth == trace->size)
        call = finish(call, key, sign->record->time_ns);
    if (call)
        g_hash_table_insert(calls->open, GSIZE_TO_POINTER(key), call);
}

void calls_take(struct calls *calls, const struct sign *sign)
{
    if (sign->trace.kind) {
        take_probe(calls, sign);
        return;
    }
    uint64_t owner = owner_of(calls, sign);
    if (!g_hash_table_contains(calls->open, GSIZE_TO_POINTER(owner)))
        return;
    OWNED(glimpse) glimpse = desk_walk(calls->desk, sign);
    uint64_t weight = calls->desk->start->cpu_period_ns * sign->record->sample.weight;
    add_part(calls,
             &(struct entry){glimpse, .time_ns = clock_since(weight, sign->record->time_ns),
                             .weight = weight, .detail.state = PCD__STATE__STATE_RUNNING},
             owner);
}

void calls_follow(struct calls *calls, const struct record *record)
{
    if (record->kind == RECORD_EXIT || record->kind == RECORD_EXEC)
        calls->n_abandoned += g_hash_table_remove(calls->open, GUINT_TO_POINTER(record->tid));
}

void calls_close(struct calls *calls, uint64_t end_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, calls->open);
    unsigned n_long = 0;
    void *key;
    for (struct call *call; g_hash_table_iter_next(&each, &key, (void **)&call);) {
        g_hash_table_iter_steal(&each);
        /* Any other would pass for a short call. */
        while (call && clock_since(call->whole.time_ns, end_ns) < NS_PER_S)
            call = drop(call);
        for (; call; n_long++)
            call = finish(call, GPOINTER_TO_SIZE(key), end_ns);
    }
    if (n_long)
        desk_warn(calls->desk, "unfinished_calls", "`pcctl stacks` shows where they are now",
                  "%u calls had not returned after a second or more; they count as ending with the "
                  "recording",
                  n_long);
    if (calls->n_abandoned)
        desk_warn(calls->desk, "abandoned_calls", "",
                  "%" G_GUINT64_FORMAT " calls are left out, since they did not return: as by an "
                  "exception, a panic, or a tail call through a register",
                  calls->n_abandoned);
    calls->n_abandoned = 0;
}
