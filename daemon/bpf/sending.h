/* sending.h: puts a record together in a draft, and writes it to a ring. */
#pragma once

#include "python_frames.h"

enum {
    /* The worker is woken each time that a ring fills by another such part. */
    WAKE_PARTS = 4,
};

enum delivery {
    DELIVERY_FAILED,
    DELIVERY_MADE,
    DELIVERY_WAKES,
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct live_control);
} control SEC(".maps");

static __always_inline bool turn_begin(struct turn *turn, __u32 slot, struct task_struct *task)
{
    const __u32 only = 0;
    turn->draft = bpf_map_lookup_elem(&drafts, &slot);
    turn->python = bpf_map_lookup_elem(&python_drafts, &slot);
    turn->control = bpf_map_lookup_elem(&control, &only);
    turn->task = task;
    return turn->draft && turn->python && turn->control;
}

/* `kind` is 0 for a plain sample. */
static inline void draft_begin(struct draft *draft, __u64 time_ns, __u32 kind)
{
    struct live_sample *sample = &draft->sample;
    sample->time_ns = time_ns;
    sample->cpu = bpf_get_smp_processor_id();
    sample->weight = 1;
    sample->flags = kind ? LIVE_HAS_TRACE : 0;
    sample->n_kernel_frames = sample->n_runs = sample->window_log2 = 0;
    sample->program = sample->n_python_frames = 0;
    draft->n_stack_bytes = draft->n_described_bytes = 0;
    if (kind)
        draft->trace = (struct live_trace){.kind = kind};
}

/* As the namespace numbers it, or 0. With none, as the task's own does. */
static __noinline __u32 number_in(__u64 pid, __u64 namespace)
{
    const volatile struct live_layout *at = &settings.layout;
    __u32 own_level = kernel_int(pid, at->pid_level);
    __u32 level = namespace ? kernel_int(namespace, at->namespace_level) : own_level;
    __u64 number = pid + at->pid_numbers + (__u64)level * at->number_bytes;
    if (!pid || level > own_level ||
        (namespace && kernel_word(number, at->number_namespace) != namespace))
        return 0;
    return kernel_int(number, at->number_value);
}

static inline void draft_number(struct live_sample *sample, __u64 task, __u64 namespace)
{
    const volatile struct live_layout *at = &settings.layout;
    __u64 leader = kernel_word(kernel_word(task, at->task_leader), at->task_pid);
    sample->pid = number_in(leader, namespace);
    sample->tid = number_in(kernel_word(task, at->task_pid), namespace);
    sample->container_pid = number_in(leader, 0);
}

/* `size` is what the helper gave that filled them in. */
static inline void draft_count_kernel_frames(struct draft *draft, long size)
{
    draft->sample.n_kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
    draft->sample.flags |= LIVE_IN_KERNEL;
}

static inline bool draft_take_registers(const struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct saved_registers *saved = (void *)draft->piece;
    if (bpf_probe_read_kernel(saved, sizeof *saved, (void *)bpf_task_pt_regs(turn->task)))
        return false;
    copy_registers(&draft->sample, saved);
    return true;
}

/* `task` is the address of the turn's. */
static inline void draft_take_user_stack(struct turn *turn, __u64 task)
{
    struct draft *draft = turn->draft;
    __u64 mm = kernel_word(task, settings.layout.task_mm);
    if (!mm || !draft_take_registers(turn))
        return;
    if (!draft->sample.registers[PC_INDEX]) /* a thread that the kernel runs for the process */
        return;
    draft->sample.flags |= LIVE_HAS_USER;
    draft->sample.program = live_program_key(kernel_word(mm, settings.layout.mm_start_stack),
                                             kernel_word(mm, settings.layout.mm_end_code));
    live_stack_find(turn, task);
    python_frames_take(turn);
}

static __noinline __u64 ring_used_bytes(void)
{
    __u32 ring = ring_of(bpf_get_smp_processor_id());
    return WITH_RING(ring, bpf_ringbuf_query, BPF_RB_AVAIL_DATA);
}

/* One stack in this many is kept. Each halving of a ring's free space halves the rate. */
static inline __u32 ring_stride(const struct live_control *shared)
{
    __u64 free_bytes = settings.ring_bytes - least(ring_used_bytes(), settings.ring_bytes - 1);
    __u64 stride = least(shared->stride | !shared->stride, LIVE_MAX_STRIDE);
    return least(stride * (settings.ring_bytes / free_bytes), LIVE_MAX_STRIDE);
}

/* The ring has the descriptions already. With the ring's own header and padding, no boundary is
 * passed unnoticed. */
static inline enum delivery delivery_of(const struct draft *draft, __u64 size)
{
    __u64 used_bytes = ring_used_bytes();
    __u32 part_bytes = settings.ring_bytes / WAKE_PARTS;
    return (used_bytes + size + 2ULL * BPF_RINGBUF_HDR_SZ) / part_bytes !=
                   (used_bytes - least(draft->n_described_bytes, used_bytes)) / part_bytes
               ? DELIVERY_WAKES
               : DELIVERY_MADE;
}

struct sending {
    struct bpf_dynptr record;
    struct turn *turn;
};

static long send_piece(__attribute__((unused)) __u32 index, struct sending *sending)
{
    struct draft *draft = sending->turn->draft;
    if (draft->run >= draft->sample.n_runs)
        return 1;
    struct live_run *run = &draft->runs[draft->run % LIVE_MAX_RUNS];
    __u64 size = run->size - draft->at;
    if (size > PIECE_BYTES)
        size = PIECE_BYTES;
    if (!run->start || user_read(sending->turn, draft->piece, size, run->start + draft->at))
        run->start = 0;
    bpf_dynptr_write(&sending->record, draft->offset, draft->piece, size, 0);
    draft->offset += size;
    draft->at += size;
    if (draft->at >= run->size) {
        draft->run++;
        draft->at = 0;
    }
    return 0;
}

#ifdef READS_OTHER_TASKS
static bool has_moved(const struct turn *turn);
#else
#define has_moved(turn) false
#endif

static __noinline enum delivery send_with_stack(struct turn *turn)
{
    struct draft *draft = turn->draft;
    __u64 head_bytes =
        sizeof draft->sample + (draft->sample.flags / LIVE_HAS_TRACE & 1) * sizeof draft->trace;
    __u64 kernel_bytes =
        least(draft->sample.n_kernel_frames, LIVE_MAX_KERNEL_FRAMES) * sizeof(__u64);
    __u64 python_bytes = least(draft->sample.n_python_frames, LIVE_PYTHON_MAX_FRAMES) *
                         sizeof(struct live_python_frame);
    __u64 run_bytes = least(draft->sample.n_runs, LIVE_MAX_RUNS) * sizeof(struct live_run);
    draft->offset = head_bytes + kernel_bytes + python_bytes + run_bytes;
    draft->at = draft->run = 0;
    __u32 size = draft->offset + draft->n_stack_bytes;
    draft->found = delivery_of(draft, size);
    struct sending sending = {.turn = turn};
    __u32 ring = ring_of(draft->sample.cpu);
    if (WITH_RING(ring, bpf_ringbuf_reserve_dynptr, size, 0, &sending.record)) {
        bpf_ringbuf_discard_dynptr(&sending.record, BPF_RB_NO_WAKEUP);
        return DELIVERY_FAILED;
    }
    bpf_loop(LIVE_MAX_STACK_BYTES / PIECE_BYTES + LIVE_MAX_RUNS, send_piece, &sending, 0);
    if (has_moved(turn)) {
        bpf_ringbuf_discard_dynptr(&sending.record, BPF_RB_NO_WAKEUP);
        return DELIVERY_FAILED;
    }
    bpf_dynptr_write(&sending.record, 0, draft, head_bytes, 0);
    bpf_dynptr_write(&sending.record, head_bytes, draft->kernel_frames, kernel_bytes, 0);
    bpf_dynptr_write(&sending.record, head_bytes + kernel_bytes, turn->python->frames, python_bytes,
                     0);
    bpf_dynptr_write(&sending.record, head_bytes + kernel_bytes + python_bytes, draft->runs,
                     run_bytes, 0);
    bpf_ringbuf_submit_dynptr(&sending.record, BPF_RB_NO_WAKEUP);
    return draft->found;
}

/* For a draft with a trace and no stack. */
static __noinline bool send_bare(struct draft *draft)
{
    const __u64 size = sizeof draft->sample + sizeof draft->trace;
    __u32 ring = ring_of(draft->sample.cpu);
    return !WITH_RING(ring, bpf_ringbuf_output, draft, size, BPF_RB_NO_WAKEUP);
}

static inline void count_loss(const struct turn *turn)
{
    __sync_fetch_and_add(&turn->control->n_lost, turn->draft->sample.weight);
}
