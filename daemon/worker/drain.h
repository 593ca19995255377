/* drain.h: a thread that only empties the rings. It parks their records, within a bound, for the
 * worker's main thread, which may be waiting for a file. */
#pragma once

#include "ipc/live_sample.h"
#include "worker/live_ring.h"
#include "worker/record.h"

struct losses {
    uint64_t lost;    /* samples that a ring had no room for */
    uint64_t dropped; /* samples that we had no room for */
    uint64_t throttles;
    uint64_t carried; /* waits whose time went to others */
    uint64_t thinned; /* samples skipped evenly, for which others stand */
};

struct haul {
    const struct record *records; /* in order of time */
    size_t n_records;
    uint64_t through_ns; /* nothing that these depend on is still to come */
    struct losses losses;
    bool lost_side_band;
};

struct drain;
struct drain *drain_new(void);
void drain_free(struct drain *drain);
DEFINE_OWNED(drain);

/* These take over the readers. Only before drain_start. */
void drain_add_ring(struct drain *drain, struct ring_reader *reader, uint32_t cpu, bool side_band);
void drain_add_live_ring(struct drain *drain, struct live_ring *ring);
bool drain_add_live_control(struct drain *drain, int fd, struct error *err);
struct drain_habits {
    bool has_period;   /* perf's samples do */
    bool goes_unasked; /* the rings have writers that wake nobody */
};

/* `wake` is called on the drain's thread when there is something to take. */
bool drain_start(struct drain *drain, struct drain_habits habits, void (*wake)(void *),
                 void *context, struct error *err);

/* NULL with the back end `copy`. */
struct live_control *drain_live_control(const struct drain *drain);

/* Empties the rings now, for the next haul. */
void drain_fetch(struct drain *drain);

/* Takes all that has happened up to now. The records last until the next call. While hauls are
 * large the rate is lowered, and each sample's weight says by how much. */
struct haul drain_take(struct drain *drain);

/* Whether the process has called exec between `since_ns`, which is within the last haul or after
 * it, and now. */
bool drain_saw_exec(struct drain *drain, uint32_t pid, uint64_t since_ns);
