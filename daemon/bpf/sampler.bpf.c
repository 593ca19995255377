/* sampler.bpf.c: runs at each overflow of a sampling event, and sends the worker the thread's
 * registers, its kernel frames, its Python frames and the live part of its user stack. */
#include "python_frames.h"

enum {
    MAX_TARGETS = 16384,
    MAX_CGROUP_DEPTH = 32,
    /* The worker is woken each time that a ring fills by another such part. */
    WAKE_PARTS = 4,
};

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_TARGETS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);   /* the ID of a cgroup */
    __type(value, __u32); /* its target, or 0 until it is armed */
} targets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __uint(map_flags, BPF_F_MMAPABLE);
    __type(key, __u32);
    __type(value, struct live_control);
} control SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

/* ---- Whose it is ---- */

static long try_ancestor(__u32 level, __u32 *target)
{
    __u64 id = bpf_get_current_ancestor_cgroup_id((int)level);
    const __u32 *found = id ? bpf_map_lookup_elem(&targets, &id) : NULL;
    if (found)
        *target = *found;
    return !id || found;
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

static inline void identify(struct live_sample *sample, struct sample_context *context, __u64 task)
{
    const volatile struct live_layout *at = &settings.layout;
    /* The context really points to the kernel's own structure, which leads to the event. */
    __u64 event = kernel_word((__u64)context, at->context_event);
    __u64 parent = kernel_word(event, at->event_parent);
    event = parent ? parent : event;
    if (!sample->event_id)
        sample->event_id = kernel_word(event, at->event_id);
    __u64 namespace = kernel_word(event, at->event_namespace);
    __u64 leader = kernel_word(kernel_word(task, at->task_leader), at->task_pid);
    sample->pid = number_in(leader, namespace);
    sample->tid = number_in(kernel_word(task, at->task_pid), namespace);
    sample->container_pid = number_in(leader, 0);
}

/* ---- Sending ---- */

/* One sample in this many is kept. Each halving of a ring's free space halves the rate. */
static inline __u32 stride_for(const struct live_control *shared, __u64 used_bytes)
{
    __u64 free_bytes = settings.ring_bytes - least(used_bytes, settings.ring_bytes - 1);
    __u64 stride = least(shared->stride | !shared->stride, LIVE_MAX_STRIDE);
    return least(stride * (settings.ring_bytes / free_bytes), LIVE_MAX_STRIDE);
}

struct sending {
    struct bpf_dynptr record;
    struct draft *draft;
};

static long send_piece(__attribute__((unused)) __u32 index, struct sending *sending)
{
    struct draft *draft = sending->draft;
    if (draft->run >= draft->sample.n_runs)
        return 1;
    struct live_run *run = &draft->runs[draft->run % LIVE_MAX_RUNS];
    __u64 size = run->size - draft->at;
    if (size > PIECE_BYTES)
        size = PIECE_BYTES;
    if (!run->start || bpf_probe_read_user(draft->piece, size, (void *)(run->start + draft->at)))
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

/* Gives the size of the record, or 0 if there was no room for it. */
static __noinline __u32 send(struct draft *draft, __u32 ring)
{
    __u64 head_bytes = sizeof draft->sample +
                       least(draft->sample.n_kernel_frames, LIVE_MAX_KERNEL_FRAMES) * sizeof(__u64);
    __u64 run_bytes = least(draft->sample.n_runs, LIVE_MAX_RUNS) * sizeof(struct live_run);
    struct python_draft *python = python_draft();
    __u64 python_bytes =
        least(draft->sample.n_python_frames, LIVE_PYTHON_MAX_FRAMES) * sizeof *python->frames;
    if (!python)
        return 0;
    __u32 size = head_bytes + python_bytes + run_bytes + draft->n_stack_bytes;
    struct sending sending = {.draft = draft};
    if (WITH_RING(ring, bpf_ringbuf_reserve_dynptr, size, 0, &sending.record)) {
        bpf_ringbuf_discard_dynptr(&sending.record, BPF_RB_NO_WAKEUP);
        return 0;
    }
    draft->offset = head_bytes + python_bytes + run_bytes;
    draft->at = draft->run = 0;
    bpf_loop(LIVE_MAX_STACK_BYTES / PIECE_BYTES + LIVE_MAX_RUNS, send_piece, &sending, 0);
    bpf_dynptr_write(&sending.record, 0, draft, head_bytes, 0);
    bpf_dynptr_write(&sending.record, head_bytes, python->frames, python_bytes, 0);
    bpf_dynptr_write(&sending.record, head_bytes + python_bytes, draft->runs, run_bytes, 0);
    bpf_ringbuf_submit_dynptr(&sending.record, BPF_RB_NO_WAKEUP);
    return size;
}

/* ---- A sample ---- */

static inline void take_user_stack(struct draft *draft, __u64 task,
                                   const struct live_control *shared)
{
    struct saved_registers *saved = (void *)draft->piece;
    __u64 mm = kernel_word(task, settings.layout.task_mm);
    if (!mm || bpf_probe_read_kernel(saved, sizeof *saved,
                                     (void *)bpf_task_pt_regs(bpf_get_current_task_btf())))
        return;
    copy_registers(&draft->sample, saved);
    if (!draft->sample.registers[PC_INDEX]) /* a thread that the kernel runs for the process */
        return;
    draft->sample.flags |= LIVE_HAS_USER;
    draft->sample.program = live_program_key(kernel_word(mm, settings.layout.mm_start_stack),
                                             kernel_word(mm, settings.layout.mm_end_code));
    live_stack_find(draft, task, shared, settings.stack_bytes);
}

/* The cookie is 0 for an event that is tied to its target, and else one more than the series of a
 * timer on a CPU. Returning 1 has the kernel write a bare sample to the event's own ring, which is
 * that of the side-band, and so wakes the worker. */
SEC("perf_event")
int sample(struct sample_context *context)
{
    __u64 cookie = bpf_get_attach_cookie(context);
    __u32 target = 0;
    if (cookie) {
        bpf_loop(MAX_CGROUP_DEPTH, try_ancestor, &target, 0);
        if (!target)
            return 0;
    }

    const __u32 only = 0;
    struct draft *draft = bpf_map_lookup_elem(&drafts, &only);
    struct live_control *shared = bpf_map_lookup_elem(&control, &only);
    if (!draft || !shared)
        return 0;
    __u32 cpu = bpf_get_smp_processor_id();
    __u32 ring = ring_of(cpu);
    __u64 used_bytes = WITH_RING(ring, bpf_ringbuf_query, BPF_RB_AVAIL_DATA);
    __u32 stride = stride_for(shared, used_bytes);
    if (bpf_get_prandom_u32() % stride)
        return 0;

    struct live_sample *sample = &draft->sample;
    sample->time_ns = bpf_ktime_get_ns();
    sample->event_id = cookie ? live_timer_id(target, cookie - 1) : 0;
    sample->period = context->period;
    sample->cpu = cpu;
    sample->weight = stride;
    sample->n_kernel_frames = sample->n_runs = sample->flags = sample->window_log2 = 0;
    sample->program = sample->n_python_frames = 0;
    draft->n_stack_bytes = draft->n_described_bytes = 0;
    __u64 task = bpf_get_current_task();
    identify(sample, context, task);
    if (!is_user_mode(context)) {
        long size = bpf_get_stack(context, draft->kernel_frames, sizeof draft->kernel_frames, 0);
        sample->n_kernel_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
        sample->flags = LIVE_IN_KERNEL;
    }
    take_user_stack(draft, task, shared);
    python_frames_take(draft, &shared->python);

    __u32 size = send(draft, ring);
    if (!size)
        __sync_fetch_and_add(&shared->n_lost, sample->weight);
    __u32 part_bytes = settings.ring_bytes / WAKE_PARTS;
    size += draft->n_described_bytes;
    /* With the ring's own header and padding, so that no boundary is passed unnoticed. */
    return (used_bytes + size + 2ULL * BPF_RINGBUF_HDR_SZ) / part_bytes != used_bytes / part_bytes;
}
