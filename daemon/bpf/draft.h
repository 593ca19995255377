/* draft.h: a sample while it is put together. There is one for each CPU. Loops keep their state
 * here, where the verifier does not follow its values, and so checks each loop only once. */
#pragma once

#include "ipc/live_sample.h"
#include "kernel.h"

enum {
    PAGE_BYTES = 4096, /* larger pages are only probed more often than they need be */
    PIECE_BYTES = 16 << 10,
};

const volatile struct live_settings settings;

struct draft {
    struct live_sample sample;
    struct live_trace trace;
    __u64 kernel_frames[LIVE_MAX_KERNEL_FRAMES];
    struct live_run runs[LIVE_MAX_RUNS];
    __u64 n_stack_bytes;
    __u64 n_described_bytes; /* sent ahead of it */
    __u64 is_busy;
    /* Of the thread: */
    __u64 word_bytes;
    __u64 thread_pointer;
    __u64 signal_stack;
    __u64 signal_stack_bytes;
    __u64 go_g; /* the first candidate, and then what was found, or 0 */
    __u64 go_m;
    __u64 go_g0;
    /* Of whichever loop is running: */
    __u64 at;
    __u64 end;
    __u64 found;
    __u32 run;
    __u32 offset;
    __u8 piece[PIECE_BYTES];
};

/* A probe's program can be preempted, and the scheduler's then needs a draft too. */
enum draft_slot {
    DRAFT_USUAL,
    DRAFT_OF_PROBES,
    DRAFT_SLOTS,
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, DRAFT_SLOTS);
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

/* What every step of a sample is given. It lies on the stack, since a map cannot hold pointers. */
struct turn {
    struct draft *draft;
    struct python_draft *python;
    struct live_control *control;
    struct task_struct *task;
};

static __always_inline long user_read(__attribute__((unused)) const struct turn *turn, void *bytes,
                                      __u32 size, __u64 address)
{
#ifdef READS_OTHER_TASKS
    return bpf_copy_from_user_task(bytes, size, (void *)address, turn->task, 0);
#else
    return bpf_probe_read_user(bytes, size, (void *)address);
#endif
}

/* Each gives 0 for what cannot be read. */
static __always_inline __u64 user_word(const struct turn *turn, __u64 structure, __u32 offset)
{
    __u64 word = 0;
    user_read(turn, &word, sizeof word, structure + offset);
    return word;
}

static __always_inline __s32 user_int(const struct turn *turn, __u64 structure, __u32 offset)
{
    __s32 value = 0;
    user_read(turn, &value, sizeof value, structure + offset);
    return value;
}

/* A word of the thread's own size. */
static __noinline __u64 word_at(const struct turn *turn, __u64 base, __s64 index)
{
    return turn->draft->word_bytes == sizeof(__u64)
               ? user_word(turn, base + index * sizeof(__u64), 0)
               : (__u32)user_int(turn, base + index * sizeof(__u32), 0);
}

static inline __u64 least(__u64 a, __u64 b)
{
    return a < b ? a : b;
}
