/* live_stack.h: decides which bytes are a thread's live stack, and notes those that are present as
 * the draft's runs. A wrong guess here can cut a stack but not falsify it, since the worker walks
 * only what was really in memory. */
#pragma once

#include "go_stacks.h"

enum {
    /* Below a stack pointer that is not the sampled one: the red zone, or Go's frame record. */
    BELOW_SP_BYTES = 128,
    /* Go takes the top of a system stack from a local of the thread's first function. */
    ABOVE_G0_BYTES = 256,
    M_BYTES = 1024,
    /* The kernel's frame is at the top of a signal stack, under the state of the vector units. */
    MAX_SIGNAL_FRAME_BYTES = 16 << 10,
    MAX_WINDOW_LOG2 = 20,
};

/* An untouched page cannot be read, and one read across it would fail as a whole. */
static long probe_page(__attribute__((unused)) __u32 index, struct turn *turn)
{
    struct draft *draft = turn->draft;
    __u64 at = draft->at;
    if (at >= draft->end)
        return 1;
    __u64 size = least((at | (PAGE_BYTES - 1)) + 1, draft->end) - at;
    draft->at = at + size;
    __u8 byte;
    if (user_read(turn, &byte, sizeof byte, at))
        return 0;
    __u32 n_runs = draft->sample.n_runs;
    struct live_run *last = &draft->runs[(n_runs - 1) % LIVE_MAX_RUNS];
    if (n_runs && last->start + last->size == at) {
        last->size += size;
    } else if (n_runs < LIVE_MAX_RUNS) {
        draft->runs[n_runs % LIVE_MAX_RUNS] = (struct live_run){at, size};
        draft->sample.n_runs++;
    } else {
        return 1;
    }
    draft->n_stack_bytes += size;
    return 0;
}

static __noinline void add_range(struct turn *turn, __u64 start, __u64 end)
{
    struct draft *draft = turn->draft;
    draft->at = start;
    draft->end = least(end, start + settings.stack_bytes - draft->n_stack_bytes);
    bpf_loop(LIVE_MAX_STACK_BYTES / PAGE_BYTES + 1, probe_page, turn, 0);
}

/* The frame's uc_stack repeats the bounds of the signal stack, which marks its place. */
static long seek_signal_frame(__attribute__((unused)) __u32 index, struct turn *turn)
{
    struct draft *draft = turn->draft;
    draft->at -= draft->word_bytes;
    if (draft->at < draft->end)
        return 1;
    draft->found = sp_in_bare_frame(turn);
    if (draft->found)
        return 1;
    if (word_at(turn, draft->at, 0) != draft->signal_stack ||
        word_at(turn, draft->at, 2) != draft->signal_stack_bytes)
        return 0;
    draft->found = word_at(turn, draft->at, words_to_saved_sp(draft->word_bytes));
    return 1;
}

/* The stack pointer of the code that a signal interrupted, or 0. */
static inline __u64 interrupted_sp(struct turn *turn, __u64 sp)
{
    struct draft *draft = turn->draft;
    draft->at = (draft->signal_stack + draft->signal_stack_bytes) & ~7ULL;
    draft->end = sp;
    draft->found = 0;
    bpf_loop(MAX_SIGNAL_FRAME_BYTES / sizeof(__u32), seek_signal_frame, turn, 0);
    return draft->found;
}

static inline bool is_close_above(__u64 address, __u64 sp)
{
    return address - sp <= LIVE_MAX_STACK_BYTES;
}

/* For a stack that is not a goroutine's. */
static inline __u64 end_of_stack(const struct turn *turn, __u64 task, __u64 sp)
{
    struct draft *draft = turn->draft;
    __u64 g0_high = draft->go_g0 ? word_at(turn, draft->go_g0, G_HIGH) : 0;
    bool go_owns_thread = draft->thread_pointer - draft->go_m < M_BYTES;
    __u64 start_stack =
        kernel_word(kernel_word(task, settings.layout.task_mm), settings.layout.mm_start_stack);
    if (is_close_above(start_stack, sp))
        return start_stack;
    /* A C library puts a new thread's own data just above its stack. That of the first thread
     * lies among other mappings, such as the stacks of coroutines. */
    bool has_thread_data = !go_owns_thread && is_close_above(draft->thread_pointer, sp);
    if (has_thread_data && task != kernel_word(task, settings.layout.task_leader))
        return draft->thread_pointer;
    if (g0_high && is_close_above(g0_high, sp))
        return g0_high + ABOVE_G0_BYTES;

    __u8 log2 = turn->control->windows_log2[draft->sample.pid % LIVE_WINDOWS];
    log2 = log2 ? least(log2, MAX_WINDOW_LOG2) : LIVE_FIRST_WINDOW_LOG2;
    draft->sample.window_log2 = log2;
    return least(sp + (1ULL << log2), has_thread_data ? draft->thread_pointer : ~0ULL);
}

/* The draft has its registers. The first run, if the page there is present, starts at SP. */
static inline void live_stack_find(struct turn *turn, __u64 task)
{
    struct draft *draft = turn->draft;
    bool is_narrow = draft->sample.flags & LIVE_IS_NARROW;
    draft->word_bytes = is_narrow ? sizeof(__u32) : sizeof(__u64);
    draft->thread_pointer = thread_pointer_of(task, is_narrow);
    draft->signal_stack = kernel_word(task, settings.layout.task_signal_stack);
    draft->signal_stack_bytes = kernel_word(task, settings.layout.task_signal_stack_bytes);

    __u64 sp = draft->sample.registers[SP_INDEX];
    __u64 start = sp;
    if (sp - draft->signal_stack < draft->signal_stack_bytes) {
        add_range(turn, sp, draft->signal_stack + draft->signal_stack_bytes);
        sp = interrupted_sp(turn, sp);
        if (!sp)
            return;
        start = sp - BELOW_SP_BYTES;
    }

    __u64 g = go_find_goroutine(turn);
    __u64 low = g ? word_at(turn, g, G_LOW) : 0;
    __u64 high = g ? word_at(turn, g, G_HIGH) : 0;
    if (sp >= low && sp < high) {
        add_range(turn, start, high);
        return;
    }
    add_range(turn, start, end_of_stack(turn, task, sp));
    /* The system stack stands on the goroutine. A call into the vDSO saves no stack pointer. */
    __u64 saved_sp = g && g != draft->go_g ? word_at(turn, g, G_SAVED_SP) : 0;
    add_range(turn, saved_sp > low && saved_sp < high ? saved_sp - BELOW_SP_BYTES : low, high);
}
