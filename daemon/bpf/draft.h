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
    __u64 kernel_frames[LIVE_MAX_KERNEL_FRAMES];
    struct live_run runs[LIVE_MAX_RUNS];
    __u64 n_stack_bytes;
    __u64 n_described_bytes; /* sent ahead of it */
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

/* What a loop's body is given. */
struct turn {
    struct draft *draft;
};

/* A word of the thread's own size, or 0 if it is not in memory. */
static __noinline __u64 word_at(const struct draft *draft, __u64 base, __s64 index)
{
    __u64 word = 0;
    __u32 narrow = 0;
    if (draft->word_bytes == sizeof word)
        bpf_probe_read_user(&word, sizeof word, (void *)(base + index * sizeof word));
    else
        bpf_probe_read_user(&narrow, sizeof narrow, (void *)(base + index * sizeof narrow));
    return word | narrow;
}
