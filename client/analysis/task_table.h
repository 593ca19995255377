/* task_table.h: a profile's samples added up by thread, by process or by container. */
#pragma once

#include "analysis/function_table.h"
#include "analysis/weights.h"

enum task_level {
    TASK_THREAD,
    TASK_PROCESS,
    TASK_CONTAINER, /* what a host runs outside any container is one row */
};

struct task_row {
    /* One of its threads, as it was last sampled, and that thread's process. */
    const struct profile_thread *thread;
    const struct profile_process *process;
    double total;
    uint32_t n_samples;
    const struct profile_sample **samples; /* in the profile's order */
};

struct task_table {
    GArray *rows; /* those that have samples, by total */
    const struct profile_sample **samples;
};

/* Borrows the profile, which must grow no further. */
struct task_table *task_table_new(const struct profile *profile, struct weights weights,
                                  enum task_level level);
void task_table_free(struct task_table *table);
DEFINE_OWNED(task_table);

static inline struct task_row *task_table_row(const struct task_table *table, size_t index)
{
    return &g_array_index(table->rows, struct task_row, index);
}

/* The function in which the row spent most time itself, or NULL. */
const struct function *task_row_hottest(const struct task_row *row, const struct profile *profile,
                                        const struct function_table *functions);
/* Puts its samples in order of time, which the batches of several CPUs need not be in. */
void task_row_sort(struct task_row *row);
