/* gauges.h: the figures of pcd's metrics, in one page that its processes share. They are totals for
 * the host, and nothing is decided by them. */
#pragma once

#include "stream/wire.h"

enum gauge {
    GAUGE_RECORDINGS,
    GAUGE_RECORDINGS_BEGUN,
    GAUGE_REQUESTS_FAILED,
    GAUGE_STACKS_COMPLETE,
    GAUGE_STACKS_CUT,
    GAUGE_STACKS_KERNEL_ONLY,
    GAUGE_SAMPLES_LOST,
    GAUGE_SAMPLES_DROPPED,
    GAUGE_SAMPLES_THINNED,
    GAUGE_ADDRESSES_NAMED,
    GAUGE_ADDRESSES_UNNAMED,
    GAUGE_RECORDER_ON,
    GAUGE_RECORDER_WRITTEN_UNIX_S,
    GAUGE_RECORDER_CONTAINERS,
    GAUGE_STORE_BYTES,
    GAUGE_STORE_OLDEST_UNIX_S,
    GAUGE_STORE_FAULTS,
    GAUGE_CLOCK_STEPS,
    GAUGE_TRIGGERS_FIRED,
    N_GAUGES,
};

/* Gives the page's descriptor, or -1. */
int gauges_create(struct error *err);
/* Borrows fd. Until this, or if it fails, a process counts for itself alone. */
void gauges_join(int fd);

void gauge_add(enum gauge gauge, int64_t amount);
void gauge_set(enum gauge gauge, uint64_t value);
uint64_t gauge_get(enum gauge gauge);
/* Adds its samples, losses and names. */
void gauges_count_batch(const Pcd__Batch *batch);
