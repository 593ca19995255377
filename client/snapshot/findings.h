/* findings.h: what a snapshot found of one target. Rates are for each second, and what is unknown
 * is NAN. */
#pragma once

#include "analysis/function_table.h"
#include "counts/sheet.h"

struct hot_function {
    const struct function *function;
    double self; /* in samples */
    double total;
};

struct verdict {
    const char *code;
    char *message;
    char *next;
};

struct findings {
    const struct profile_target *target;
    const Pcd__Vitals *vitals;
    double used; /* in CPUs, like the next three */
    double user;
    double kernel;
    double runqueue;     /* the threads that were waiting for a CPU, on average */
    double pressure[3];  /* shares of the time: CPU, memory, I/O */
    double minor_faults; /* in all, like the next */
    double major_faults;
    double switches;
    double ipc;
    /* From the samples: */
    double n_samples;
    double fault_share;    /* of them, in handling page faults */
    double busiest_thread; /* its share of them */
    GArray *functions;     /* of struct hot_function: the few with the most self */
    GPtrArray *runtimes;   /* of names */
    struct verdict verdict;
};

/* Borrows all. It has no verdict yet. */
struct findings *findings_new(const struct counts *counts, const struct function_table *functions,
                              const struct profile_target *target, const Pcd__Vitals *vitals);
void findings_free(struct findings *findings);

static inline double findings_seconds(const struct findings *findings)
{
    return (double)MAX(findings->vitals->duration_ns, 1) / 1e9;
}

/* `all` is an array of struct findings. */
void findings_write_text(const GPtrArray *all, const struct profile *profile, GString *out);
void findings_write_json(const GPtrArray *all, const struct profile *profile, GString *out);
