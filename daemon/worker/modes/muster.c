#include "worker/modes/muster.h"

#include "base/clock.h"
#include "worker/runtimes/runtime.h"

struct presence {
    struct entry entry;
    bool has_stack;
    bool lacks_python;  /* the sampler had not been told of its interpreter when it took that */
    uint64_t serial;    /* of the wait that it was found in */
    uint64_t left_ns;   /* since when it is known to have been in it */
    uint64_t stayed_ns; /* when it was last seen to be still blocked there */
};

struct muster {
    struct desk *desk;
    struct parties *parties;
    GHashTable *presences; /* by TID */
};

static void free_presence(void *element)
{
    entry_clear(&((struct presence *)element)->entry);
    g_free(element);
}

struct muster *muster_new(struct desk *desk, struct parties *parties)
{
    struct muster muster = {desk, parties, g_hash_table_new_full(NULL, NULL, NULL, free_presence)};
    return g_memdup2(&muster, sizeof muster);
}

void muster_free(struct muster *muster)
{
    if (!muster)
        return;
    g_hash_table_unref(muster->presences);
    g_free(muster);
}

static bool lacks_python(const struct sign *sign)
{
    const struct runtime *runtime = sign->thread->process->runtime;
    return !sign->record->sample.knows_python && sign->record->sample.user.known && runtime &&
           runtime_reads(runtime, &python_kind);
}

void muster_take(struct muster *muster, const struct sign *sign)
{
    const struct live_trace *trace = &sign->trace;
    void *key = GUINT_TO_POINTER(sign->thread->tid);
    struct presence *presence = g_hash_table_lookup(muster->presences, key);
    if (!presence) {
        presence = g_new0(struct presence, 1);
        presence->entry =
            (struct entry){.glimpse = desk_glimpse_at(muster->desk, sign->thread, NULL),
                           .detail.state = desk_state(trace->state)};
        g_hash_table_insert(muster->presences, key, presence);
    }
    if (trace->kind == LIVE_TRACE_TIMES && trace->serial == presence->serial &&
        trace->state > LIVE_THROTTLED && !trace->parts_ns[LIVE_PART_QUEUED])
        presence->stayed_ns = sign->record->time_ns;
    bool is_better =
        !presence->has_stack || (presence->lacks_python && sign->record->sample.knows_python);
    if (!is_better || (trace->kind && trace->kind != LIVE_TRACE_WAITING))
        return;
    entry_clear(&presence->entry);
    presence->entry = trace->kind ? parties_describe_wait(muster->parties, sign)
                                  : (struct entry){.glimpse = desk_walk(muster->desk, sign),
                                                   .detail.state = PCD__STATE__STATE_RUNNING};
    presence->entry.time_ns = sign->record->time_ns;
    presence->serial = trace->serial;
    presence->left_ns = trace->left_ns;
    presence->has_stack = true;
    presence->lacks_python = lacks_python(sign);
}

void muster_close(struct muster *muster, uint64_t end_ns)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, muster->presences);
    for (struct presence *one; g_hash_table_iter_next(&each, NULL, (void **)&one);) {
        one->entry.weight = 1;
        if (one->has_stack && one->stayed_ns == end_ns)
            one->entry.detail.duration_ns = clock_since(one->left_ns, end_ns);
        if (one->lacks_python)
            desk_warn(muster->desk, "runtime_frames", "run it again",
                      "some threads lack their Python frames: they were seen only before pcd had "
                      "met their interpreter");
        desk_put(muster->desk, &one->entry);
        g_hash_table_iter_remove(&each);
    }
}
