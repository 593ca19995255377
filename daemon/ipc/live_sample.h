/* live_sample.h: what the BPF sampler writes, and the memory that it shares with the worker. The
 * sampler, the broker and the worker all build on it. */
#pragma once

#include "ipc/live_python.h"
#include "ipc/live_trace.h"

enum {
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
    LIVE_REGISTERS = 33, /* in the order of SAMPLE_REGISTER_MASK */
#else
    LIVE_REGISTERS = 17,
#endif
    LIVE_MAX_KERNEL_FRAMES = 127,
    LIVE_MAX_RUNS = 64,
    LIVE_MAX_STACK_BYTES = 1 << 20,
    LIVE_MAX_RINGS = 8,
    LIVE_MAX_STRIDE = 1024,
    LIVE_WINDOWS = 4096,
    LIVE_FIRST_WINDOW_LOG2 = 18,
};

enum live_flag {
    LIVE_IN_KERNEL = 1,
    LIVE_HAS_USER = 2,
    LIVE_IS_NARROW = 4,    /* a 32-bit task */
    LIVE_KNOWS_PYTHON = 8, /* its program has a slot, so it has all the Python frames that it had */
    LIVE_PYTHON_IS_CUT = 16,
    LIVE_IS_CODE = 32, /* it is no sample: only a live_python_code follows */
    LIVE_HAS_TRACE = 64,
};

/* It is followed by any live_trace, its kernel frames, its Python frames, its runs, and the bytes
 * of each run. */
struct live_sample {
    __u64 time_ns;
    __u64 event_id; /* the kernel's, or a live_timer_id */
    __u64 period;
    __u64 program; /* a live_program_key */
    __u32 pid;     /* as the broker sees them, or 0 */
    __u32 tid;
    __u32 container_pid;
    __u32 cpu;
    __u16 weight; /* how many samples it stands for */
    __u16 n_kernel_frames;
    __u16 n_runs;
    __u8 flags;
    __u8 window_log2; /* 0 unless the end of its stack was unknown, and so much was copied */
    __u32 n_python_frames;
    __u32 unused;
    __u64 registers[LIVE_REGISTERS];
};

/* Stack bytes that were present. One that went missing while it was copied has a start of 0. */
struct live_run {
    __u64 start;
    __u64 size;
};

/* The worker may write here, so the sampler bounds all that it reads. */
struct live_control {
    __u64 n_lost;
    __u32 stride;                    /* keep one sample in so many; 0 is 1 */
    __u8 windows_log2[LIVE_WINDOWS]; /* by PID, modulo their number; 0 is the first window */
    struct live_trace_control trace;
    struct live_python_control python;
};

/* Where the running kernel keeps each field, within the structure that its name begins with. */
struct live_layout {
    __u32 context_event;
    __u32 event_parent;
    __u32 event_namespace;
    __u32 event_id;
    __u32 namespace_level;
    __u32 pid_level;
    __u32 pid_numbers;
    __u32 number_bytes; /* the size of one of them */
    __u32 number_value;
    __u32 number_namespace;
    __u32 mm_end_code;
    __u32 mm_start_stack;
    __u32 task_mm;
    __u32 task_leader;
    __u32 task_pid;
    __u32 task_signal_stack;
    __u32 task_signal_stack_bytes;
    __u32 task_thread_pointer;
    __u32 task_segments; /* on x86 */
};

/* What the broker settles before the sampler is loaded. */
struct live_settings {
    __u32 n_rings;
    __u32 ring_bytes;
    __u32 stack_bytes;
    struct live_layout layout;
    struct live_trace_settings trace;
};

/* A timer on a CPU serves many targets, so its samples carry this in place of its own ID. */
static inline __u64 live_timer_id(__u32 target, __u32 series)
{
    return 1ULL << 63 | (__u64)target << 8 | series;
}
