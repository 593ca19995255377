/* brood.h: counts some threads, its roots, with all their heirs. */
#pragma once

#include "broker/counting/census.h"
#include "broker/target.h"

struct brood_terms {
    const struct target *target;
    const struct counter_plan *plan;
    const GArray *cpus;
    enum reach reach;
    bool knows_heirs;         /* even if the plan is not by thread */
    census_report_fn *report; /* called for each thread, if the plan is by thread */
    void *context;
};

struct brood;
struct brood *brood_new(const struct brood_terms *terms, struct error *err);
/* Reports the threads that are left, if it was ever enabled. */
void brood_free(struct brood *brood);
DEFINE_OWNED(brood);

/* `tids` is an array of pid_t, with each process's first thread before its others. One that has
 * exited is no failure. */
bool brood_add(struct brood *brood, const GArray *tids, bool from_exec, struct error *err);
/* Enables the roots that were added since the last time, unless they await an exec. */
void brood_enable(struct brood *brood);
/* Those too. */
void brood_enable_now(struct brood *brood);
void brood_stop(struct brood *brood);

/* To be called every few milliseconds, if it knows its heirs. */
void brood_catch_up(struct brood *brood);
void brood_read(struct brood *brood, struct tally *tally);

bool brood_knows(const struct brood *brood, pid_t tid);
bool brood_is_extinct(const struct brood *brood);
/* Whether the heirs that it knows of are few enough for the plan's limit on events. */
bool brood_fits(const struct brood *brood, struct error *err);
/* Whether some thread's share could not be told. */
bool brood_has_gaps(const struct brood *brood);
