/* counts.h: what pcd has counted, added up over its readings and over hosts. */
#pragma once

#include "profile/loader.h"

/* One counter, of one row. */
struct figure {
    enum {
        FIGURE_COUNTED,
        FIGURE_UNSUPPORTED,
        FIGURE_NOT_COUNTED, /* it never got its turn on a counter */
        FIGURE_LOST_COUNTER,
    } state;
    uint64_t value; /* scaled up to the whole time */
    uint64_t raw;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* A target, a process or a thread. What it lacks is 0 or NULL. */
struct count_row {
    const struct profile_target *target;
    uint32_t pid;
    uint32_t container_pid;
    uint32_t tid;
    const char *name;
    const char *process_name; /* of a thread */
    GArray *sums;             /* of Pcd__Count; it may end before the last counter */
};

struct counts {
    struct profile *profile; /* which has the targets, the duration and the warnings */
    bool keeps_threads;      /* apart, and not by process */
    GPtrArray *counters;     /* of Pcd__Counter, with a problem only if every host has one */
    GPtrArray *targets;      /* of struct count_row, like the next two */
    GPtrArray *tasks;
    GPtrArray *recent; /* targets again, for what has come since counts_forget_recent */
    /* For counts.c alone: */
    GHashTable *rows;
    GPtrArray *hosts;
};

struct counts *counts_new(struct profile *profile, bool keeps_threads);
void counts_free(struct counts *counts);
DEFINE_OWNED(counts);

/* Takes any frame that the loader has just taken. */
bool counts_add(struct counts *counts, size_t host, const Pcd__Frame *frame,
                const struct loader *loader, struct error *err);
void counts_forget_recent(struct counts *counts, const char *host);

struct figure counts_figure(const struct counts *counts, const struct count_row *row, size_t index);

static inline const Pcd__Counter *counts_counter(const struct counts *counts, size_t index)
{
    return counts->counters->pdata[index];
}
