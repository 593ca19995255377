/* tally.h: a Count for each counter of a plan, added up from what its perf events say. */
#pragma once

#include "broker/counting/counter_plan.h"

/* As the kernel gives it. */
struct slot_value {
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* Adds an event that covers other CPUs of the same thread: both are enabled, and one is running. */
static inline void slot_value_join(struct slot_value *whole, struct slot_value part)
{
    whole->count += part.count;
    whole->enabled_ns = MAX(whole->enabled_ns, part.enabled_ns);
    whole->running_ns += part.running_ns;
}

struct tally {
    const struct counter_plan *plan;
    Pcd__Count **counts; /* as a message holds them */
};

struct tally *tally_new(const struct counter_plan *plan);
void tally_free(struct tally *tally);
DEFINE_OWNED(tally);

/* Adds all of another, which becomes empty. */
void tally_take(struct tally *tally, struct tally *other);

/* Adds what one subject caused in one stretch of time: a value for each slot. Each such piece is
 * scaled by itself, since the pieces differ in both their rate and their share of the counters. */
void tally_add(struct tally *tally, const struct slot_value *values);
