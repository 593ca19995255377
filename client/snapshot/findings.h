/* findings.h: what a snapshot found of one target. What is unknown is NAN. */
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

/* A count of faults or switches, for each second. */
static inline double findings_rate(const struct findings *findings, double count)
{
    return count * 1e9 / (double)MAX(findings->vitals->watched_ns, 1);
}

static inline bool findings_are_near_memory_limit(const struct findings *findings)
{
    return findings->vitals->memory_bytes / findings->vitals->memory_limit_bytes >= 0.9;
}

/* `all` is an array of struct findings. */
void findings_write_text(const GPtrArray *all, const struct profile *profile, GString *out);
void findings_write_json(const GPtrArray *all, const struct profile *profile, GString *out);
