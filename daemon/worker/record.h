/* record.h: the records of the rings, decoded. */
#pragma once

#include "ipc/ring_reader.h"
#include "object/architecture.h"
#include "worker/unwind/stack_memory.h"

enum {
    TASK_NAME_BYTES = 16
};

/* An executable range of addresses, and what is behind it. */
struct mapping_facts {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
};

struct record {
    uint64_t time_ns;
    enum {
        RECORD_OTHER,
        RECORD_SAMPLE,
        RECORD_MAP,    /* data: the path */
        RECORD_EXEC,   /* data: the new name */
        RECORD_RENAME, /* data: the new name */
        RECORD_FORK,   /* pid and tid are the child's */
        RECORD_EXIT,
        RECORD_CODE,  /* data: a live_python_code, and its strings */
        RECORD_TRACE, /* as a sample, but of a mode other than `cpu` */
        RECORD_LOST,
        RECORD_THROTTLE,
    } kind;
    uint32_t cpu;
    uint32_t pid;
    uint32_t tid;
    uint64_t event_id;
    /* Text includes its NUL. Of a sample: its runs, and then their bytes; or with no runs, the user
     * stack from SP up. */
    struct span data;
    struct span
        kernel_chain; /* 64-bit addresses and context markers, leaf first; then the user's */
    struct span python_frames; /* of struct live_python_frame, leaf first */
    struct span trace;         /* a struct live_trace, of a RECORD_TRACE */
    union {
        struct {
            uint64_t period;        /* 0 where it is fixed */
            uint64_t program;       /* a live_program_key, or 0 */
            uint32_t weight;        /* how many samples it stands for */
            uint32_t container_pid; /* or 0 */
            uint16_t n_runs;        /* of struct live_run */
            uint8_t window_log2;    /* as in struct live_sample */
            bool in_kernel;
            bool knows_python; /* as the flags of struct live_sample */
            bool python_is_cut;
            const struct architecture *architecture; /* NULL for one that pcd cannot walk */
            struct registers user; /* none are known if there was no user context */
        } sample;
        struct mapping_facts map;
        struct {
            uint32_t pid;
            uint32_t tid;
        } parent;
        uint64_t n_lost;
    };
};

/* The result points into `raw`. Fails if the record is cut short. */
bool record_decode(struct span raw, bool has_period, struct record *record);
/* The same for a record of the BPF sampler. */
bool record_decode_live(struct span raw, struct record *record);

/* What a sample holds of the user stack. There must be room for LIVE_MAX_RUNS. */
size_t record_stack_ranges(const struct record *record, struct stack_range *ranges);
