/* task_record.h: the kernel's records of a counted thread's birth, name, exit and last count. */
#pragma once

#include "broker/counting/tally.h"
#include "ipc/ring_reader.h"

struct task_record {
    uint64_t time_ns;
    enum {
        TASK_OTHER,
        TASK_FORK,
        TASK_RENAME,
        TASK_EXEC,
        TASK_EXIT,
        TASK_COUNT,
        TASK_LOST,
    } kind;
    pid_t pid;
    pid_t tid;
    pid_t parent_pid; /* of a fork */
    pid_t parent_tid;
    char name[16];
    struct slot_value value;
};

/* Makes an event's records end as these do. */
static inline void task_record_ask(struct perf_event_attr *attr)
{
    attr->sample_id_all = 1;
    attr->sample_type = PERF_SAMPLE_TIME;
}

bool task_record_decode(struct span raw, struct task_record *record);

/* A ring of at least a page, for the events on one CPU. */
struct ring_reader *task_record_ring_new(int cpu, size_t bytes, struct error *err);
/* Moves the ring's records up to a time into an array of struct task_record. */
void task_record_take(struct ring_reader *ring, uint64_t until_ns, GArray *records);
