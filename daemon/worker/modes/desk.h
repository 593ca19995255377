/* desk.h: what the modes other than `cpu` work with: the worker's tables, and the way to the
 * stream. Their times are all on the monotonic clock. */
#pragma once

#include "stream/mode.h"
#include "worker/modes/glimpse.h"
#include "worker/sampler.h"
#include "worker/warnings.h"

/* All is borrowed. */
struct desk {
    const struct mode *mode;
    const Ipc__Start *start;
    struct broker_link *broker;
    struct drain *drain;
    struct module_table *modules;
    struct process_table *processes;
    struct sampler *sampler;
    struct namer_link *namer;
    struct outlet *outlet;
    struct warnings *warnings;
    struct segment *segment; /* the present one */
    bool is_closing;         /* that segment */

    /* For desk.c alone: */
    struct glimpse_store *store;
    GPtrArray *rooms[2];
};

struct desk *desk_new(struct desk parts);
/* After its glimpses. */
void desk_free(struct desk *desk);

/* A sample or a trace, with its thread. */
struct sign {
    const struct record *record;
    struct thread *thread;
    struct live_trace trace; /* zeroed for a plain sample */
};

/* Each gives a new reference. */
struct glimpse *desk_glimpse(struct desk *desk, const struct sample *sample);
struct glimpse *desk_walk(struct desk *desk, const struct sign *sign);
/* With that one frame, or with none if it is NULL. */
struct glimpse *desk_glimpse_at(struct desk *desk, struct thread *thread, struct site *site);

/* A sample that is yet to be written. Its references are its own only if it is a copy. */
struct entry {
    struct glimpse *glimpse;
    struct glimpse *second; /* or NULL */
    uint64_t time_ns;
    uint64_t weight;
    uint32_t series;
    struct sample_detail detail; /* with no second frames; its party must outlive it */
};

struct entry entry_copy(const struct entry *entry);
void entry_clear(void *entry);

void desk_put(struct desk *desk, const struct entry *entry);

/* Each message is given once. */
G_GNUC_PRINTF(4, 5)
void desk_warn(struct desk *desk, const char *code, const char *hint, const char *format, ...);

/* A descriptor for a query about a process, or -1. */
int desk_open(struct desk *desk, Ipc__Query__Kind kind, const struct thread *thread,
              struct error *err);

static inline Pcd__State desk_state(uint32_t live_state)
{
    return (Pcd__State)(MIN(live_state, LIVE_OTHER) + 1);
}
