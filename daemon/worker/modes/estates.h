/* estates.h: the memory that each process has come by during the recording. A process that ends has
 * given all of it back, unless it was killed for it or its target ended with it. */
#pragma once

#include "worker/modes/desk.h"

struct estate {
    uint64_t serial;
    GHashTable *items; /* by a number of the caller's */
    int fd;            /* the caller's; -1 at first */
    uint64_t gone_ns;  /* 0 while its process runs */
    bool is_kept;      /* though that has gone */
};

struct estates;

struct estates *estates_new(GDestroyNotify free_item);
void estates_free(struct estates *estates);

/* Makes one if need be. */
struct estate *estates_of(struct estates *estates, const struct process *process);

/* Any record that is neither a sample nor a trace. */
void estates_follow(struct estates *estates, const struct record *record);
/* A target has ended, or the kernel has killed a process for lack of memory. */
void estates_note_death(struct estates *estates, uint64_t now_ns);

/* Forgets those that have been given back. With UINT64_MAX it awaits no further news of them. */
void estates_sweep(struct estates *estates, uint64_t now_ns);

/* Of struct estate. */
const GPtrArray *estates_all(const struct estates *estates);
