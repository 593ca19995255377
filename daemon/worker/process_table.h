/* process_table.h: the targets' processes and threads as they were at the time of each record.
 * It follows side-band records, and asks the broker about what those never announced. */
#pragma once

#include "worker/address_space.h"
#include "worker/drain.h"
#include "worker/module_table.h"
#include "worker/runtimes/runtime.h"
#include "worker/stack_window.h"

/* One program: an exec ends it and begins another. */
struct process {
    uint64_t serial;
    uint32_t target;
    uint32_t pid; /* 0 stands for all tasks that the kernel could no longer number */
    uint32_t container_pid;
    char name[TASK_NAME_BYTES];
    struct address_space *space;
    struct runtime *runtime; /* NULL unless it has one, or has generated code */
    bool in_exec;            /* its user registers may still be those of the program before */
    struct stack_window window;
    struct segment_id entry;
    /* For process_table.c alone: */
    GHashTable *threads;
    bool is_stale;
    bool read_before;
    uint64_t read_ns;
};

struct thread {
    struct process *process;
    uint32_t tid;
    uint32_t container_tid; /* or 0 */
    char name[TASK_NAME_BYTES];
    bool has_exited;
    bool is_goroutines;
    struct segment_id entry;
    uint32_t process_entry_id; /* the one that `entry` refers to */
    uint64_t *event_by_cpu;    /* for g_free; see pipeline.c */
};

struct process_table;
/* Borrows all four. */
struct process_table *process_table_new(struct broker_link *broker, struct module_table *modules,
                                        struct drain *drain, struct workshop *workshop);
void process_table_free(struct process_table *table);
DEFINE_OWNED(process_table);

/* Learns of a process that has been running since before `time_ns`. */
void process_table_meet(struct process_table *table, uint32_t target, uint32_t pid,
                        uint64_t time_ns);
void process_table_follow(struct process_table *table, uint32_t target,
                          const struct record *record);
/* NULL if it is not known. It is valid until the table is next used. */
struct process *process_table_find(const struct process_table *table, uint32_t pid);

/* The thread of a sample. It is valid until the table is next used. */
struct thread *process_table_thread(struct process_table *table, uint32_t target,
                                    const struct record *sample);

/* A sample fell outside all known code: reads the process's mappings again before its next one. */
void process_table_doubt(struct process *process, uint64_t time_ns);
/* Side-band records were lost: the same for every process. */
void process_table_doubt_all(struct process_table *table);

/* Forgets the threads that exited well before `time_ns`. To events on a thread, a set-user-ID exec
 * looks like an exit too, so the broker is asked to check. */
void process_table_sweep(struct process_table *table, uint64_t time_ns, bool has_per_thread_events);
void process_table_release(struct process_table *table, uint32_t target);
