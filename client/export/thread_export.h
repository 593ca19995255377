/* thread_export.h: what the JSON formats that follow each thread through time have in common. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/task_table.h"

struct thread_export {
    const struct analysis *analysis;
    struct task_table *threads; /* each with its samples in order of time */
    uint32_t truncated;         /* the function that marks a cut stack */
    uint32_t no_stack;          /* and the one that stands for an empty stack */
    GPtrArray *names;           /* by function: as a JSON string, once it has been asked for */
};

struct thread_export *thread_export_new(const struct analysis *analysis);
void thread_export_free(struct thread_export *export);
DEFINE_OWNED(thread_export);

/* Fills `path` with the sample's functions, of which there is at least one, outermost first. */
void thread_export_path(const struct thread_export *export, const struct profile_sample *sample,
                        GArray *path);
const char *thread_export_name(const struct thread_export *export, uint32_t function);

/* Such as "api: server 4242" and "pool-1 4250", for g_free. Each is empty if nothing is known. */
char *thread_export_process_title(const struct profile *profile,
                                  const struct profile_process *process);
char *thread_export_thread_title(const struct profile_thread *thread);

/* Untrusted text as a printable JSON string, for g_free. */
char *thread_export_quote(const char *text);
