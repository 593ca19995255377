/* lineage.h: who some threads and their heirs are. */
#pragma once

#include "broker/counting/bank.h"

struct kin_process {
    uint64_t serial; /* tells apart the processes that one PID has stood for */
    unsigned n_kin;
    pid_t pid;
    pid_t container_pid; /* 0 until someone looks */
    char name[16];
};

struct kin {
    struct kin_process *process;
    pid_t tid;
    char name[16];
    bool is_root;
    bool is_replaced; /* by an heir that called exec, and so took its number */
    uint64_t born_ns;
    uint64_t exited_ns; /* 0 while it lives */
    /* The census's: */
    struct bank *own;
    bool was_tried;
    struct slot_value *last_counts;
};

/* Called for each kin as it is forgotten, and must free the census's fields. */
typedef void lineage_forget_fn(void *context, struct kin *kin);

struct lineage;
/* Borrows the CPUs. Unless it `follows`, it hears of no heir. */
struct lineage *lineage_new(const GArray *cpus, enum reach reach, bool follows,
                            lineage_forget_fn *on_forget, void *context, struct error *err);
/* Forgets all who are left. */
void lineage_free(struct lineage *lineage);
DEFINE_OWNED(lineage);

/* Adds to `watchers` the descriptors that the caller must keep open while it follows this root.
 * They hang up once the root and its heirs have all exited. Gives NULL and sets errno on failure.
 */
struct kin *lineage_add_root(struct lineage *lineage, pid_t tid, GArray *watchers);
/* Takes in what has happened up to now, and forgets those who exited a while ago. */
void lineage_catch_up(struct lineage *lineage);

/* NULL for a stranger. */
struct kin *lineage_find(const struct lineage *lineage, pid_t tid);
/* Of struct kin, by thread ID. */
GHashTable *lineage_all(const struct lineage *lineage);
bool lineage_has_gaps(const struct lineage *lineage);
