/* roster.h: the targets of a recording, and whose each event is. */
#pragma once

#include "ipc/channel.h"
#include "worker/record.h"

struct roster_entry {
    Pcd__Target *facts;
    uint32_t only_pid;
    uint64_t release_ns; /* when its events were closed, or 0 */
    bool is_released;    /* its processes and files have been let go */
    bool end_is_sent;
    bool has_begun; /* a command has had an event of its own, and so has run exec */
};

struct roster;
struct roster *roster_new(void);
void roster_free(struct roster *roster);
DEFINE_OWNED(roster);

void roster_add(struct roster *roster, const Ipc__Attach *attach);
void roster_add_events(struct roster *roster, const Ipc__EventIds *events);

/* From now on, only this process belongs, from its next exec, and its descendants if wanted. */
void roster_adopt(struct roster *roster, uint32_t pid, bool with_children);

/* The target of a record, or 0 if it is to be dropped. Records must come in order of time. */
uint32_t roster_claim(struct roster *roster, const struct record *record);

uint32_t roster_series(const struct roster *roster, const struct record *sample);

/* NULL if there is none. */
struct roster_entry *roster_find(const struct roster *roster, uint32_t target);

/* The entries, in the order they were added. */
const GPtrArray *roster_entries(const struct roster *roster);
bool roster_has_per_thread_events(const struct roster *roster);
/* Forgets the targets that are released, and whose end has been sent. */
void roster_sweep(struct roster *roster);
