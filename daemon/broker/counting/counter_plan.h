/* counter_plan.h: the counters of a request, and the perf events that make them up. */
#pragma once

#include "broker/counting/processor.h"
#include "stream/wire.h"

/* One perf event. A counter has one for each kind of core, and none if it cannot be had. */
struct slot {
    uint32_t counter;
    int leader; /* an earlier slot, or -1 */
    struct perf_event_attr attr;
    const GArray *cpus; /* those that can count it; NULL for all */
    unsigned multiplier;
    bool is_hardware;  /* it is, or shares its group with, an event that needs a counter */
    bool is_partial;   /* its counter leaves out a kind of core, which must not be scaled up */
    bool is_by_thread; /* each thread's own count of it may be asked for */
    int probe;         /* kept open, since the kernel is slow with the first and last of a kind */
};

struct counter_plan {
    struct processor *processor;
    GPtrArray *counters; /* of Pcd__Counter */
    GArray *slots;
    GPtrArray *warnings; /* of Pcd__Warning */
    size_t most_events;  /* on the threads of one target */
    bool by_thread;
    bool has_pinned;
};

/* Takes over the processor. An event that it lacks is no failure: its counter has a problem. */
struct counter_plan *counter_plan_new(const Pcd__Counting *counting, bool may_trace,
                                      struct processor *processor, struct error *err);
void counter_plan_free(struct counter_plan *plan);
DEFINE_OWNED(counter_plan);

static inline struct slot *counter_plan_slot(const struct counter_plan *plan, size_t index)
{
    return &g_array_index(plan->slots, struct slot, index);
}
