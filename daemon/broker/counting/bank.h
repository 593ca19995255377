/* bank.h: a plan's perf events on one subject: a thread, or a cgroup on one CPU. */
#pragma once

#include "broker/counting/tally.h"

/* Who else a thread's events count. */
enum reach {
    REACH_NOBODY,
    REACH_THREADS, /* that it or they start */
    REACH_FAMILY,  /* processes too */
};

struct subject {
    int id;  /* a thread, or a cgroup's folder */
    int cpu; /* -1 for a thread */
    enum reach reach;
    bool from_exec; /* its events enable themselves then */
    /* If not NULL, each heir writes a record of its own count as it exits. The kernel gives rings
     * to inherited events only CPU by CPU, so there are events for each of these. */
    const GArray *exit_cpus;
    bool is_for_a_row; /* so it leaves out the slots that are not by thread */
};

/* Opens an event on a subject. Gives -1 and sets errno on failure. */
int subject_open(const struct subject *subject, struct perf_event_attr attr, int cpu, int leader);

struct bank;
/* Borrows the plan. The events start disabled. Gives NULL and sets errno on failure. */
struct bank *bank_new(const struct counter_plan *plan, const struct subject *subject);
void bank_free(struct bank *bank);

void bank_enable(struct bank *bank);
void bank_disable(struct bank *bank);
/* Adds what has been counted since the last time. */
void bank_read(struct bank *bank, struct tally *tally);
/* Borrowed, or -1. `part` is a place in the subject's exit_cpus. */
int bank_fd(const struct bank *bank, size_t part, size_t slot);
