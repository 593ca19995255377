/* waits.h: the accounts of a thread's waits. Every wait is timed, but only some have their stacks
 * taken. The time of the others is carried, and handed to a later wait of the same state and class
 * of length, which is chosen in proportion to its own length. So each state's total is exact, and
 * each stack's share of it is right on average. */
#pragma once

#include "causes.h"

/* ---- The CPU quota ---- */

/* For how long a group's queue has ever been throttled, by itself or by a group above. */
static __noinline __u64 stopped_ns_of(__u64 queue)
{
    bool by_pelt = !trace_at->queue_stopped_for; /* before Linux 6.5 */
    __u64 total_ns = kernel_word(queue, by_pelt ? trace_at->queue_pelt_stopped_for
                                                : trace_at->queue_stopped_for);
    if (!kernel_int(queue, trace_at->queue_throttles))
        return total_ns;
    __u64 cpu = kernel_word(queue, trace_at->queue_cpu);
    __u64 start_ns =
        kernel_word(queue, by_pelt ? trace_at->queue_pelt_stopped_at : trace_at->queue_stopped_at);
    __u64 now_ns = by_pelt ? kernel_word(cpu, trace_at->cpu_pelt_clock) -
                                 kernel_word(cpu, trace_at->cpu_pelt_lost)
                           : kernel_word(cpu, trace_at->cpu_clock);
    return start_ns && now_ns > start_ns ? total_ns + now_ns - start_ns : total_ns;
}

/* From Linux 6.18 each task is stopped by itself, as it returns to user space. Before, its whole
 * queue is, with whatever waits there or wakes into it. */
static inline bool is_throttled(__u64 task)
{
    if (trace_at->task_throttled)
        return kernel_byte(task, trace_at->task_throttled);
    return trace_at->queue_throttles &&
           kernel_int(kernel_word(task, trace_at->task_queue), trace_at->queue_throttles);
}

static inline __u64 throttled_part(const struct thread *thread, __u64 waited_ns)
{
    __s64 stopped_ns = thread->queue ? stopped_ns_of(thread->queue) - thread->queue_stopped_ns : 0;
    if (stopped_ns <= 0)
        return thread->state == LIVE_THROTTLED ? waited_ns : 0;
    return least(stopped_ns, waited_ns);
}

/* ---- A wait's course ---- */

/* It is ready to run. */
static __noinline void wait_enqueue(struct thread *thread, __u64 task, __u64 now_ns)
{
    thread->woken_ns = now_ns;
    if (!thread->is_followed || !(settings.trace.followed_states >> LIVE_RUNQUEUE & 1))
        return;
    if (trace_at->queue_throttles &&
        (!trace_at->task_throttled || thread->state == LIVE_THROTTLED)) {
        thread->queue = kernel_word(task, trace_at->task_queue);
        thread->queue_stopped_ns = stopped_ns_of(thread->queue);
    }
    __u32 number = kernel_int(task, trace_at->task_cpu);
    struct cpu *cpu = cpu_at(number);
    if (cpu && thread->queued_cpu == NOT_QUEUED) {
        thread->queued_cpu = (__s32)number;
        __sync_fetch_and_add(&cpu->n_queued, 1);
    }
}

static inline void wait_dequeue(struct thread *thread)
{
    struct cpu *cpu = cpu_at(thread->queued_cpu);
    if (cpu)
        __sync_fetch_and_add(&cpu->n_queued, -1);
    thread->queued_cpu = NOT_QUEUED;
}

/* `task_state` is 0 for one that is still ready to run. */
static __noinline void wait_begin(const struct turn *turn, struct thread *thread, __u64 task,
                                  __u32 task_state, __u64 now_ns)
{
    __u32 state = task_state           ? cause_of_block(turn, task, task_state)
                  : is_throttled(task) ? LIVE_THROTTLED
                                       : LIVE_RUNQUEUE;
    thread->serial = serial_of(task);
    thread->since_ns = now_ns;
    thread->woken_ns = thread->queue = 0;
    thread->is_followed = settings.trace.followed_states >> state & 1 &&
                          (thread->call_sp || !settings.trace.only_in_calls);
    thread->state = state;
    if (!task_state)
        wait_enqueue(thread, task, now_ns);
}

static __noinline void wait_measure(const struct thread *thread, __u64 now_ns, __u64 *parts_ns)
{
    __u64 since_ns = least(thread->since_ns, now_ns);
    __u64 woken_ns = thread->woken_ns >= since_ns ? least(thread->woken_ns, now_ns) : now_ns;
    parts_ns[LIVE_PART_BLOCKED] = woken_ns - since_ns;
    parts_ns[LIVE_PART_THROTTLED] = throttled_part(thread, now_ns - woken_ns);
    parts_ns[LIVE_PART_QUEUED] = now_ns - woken_ns - parts_ns[LIVE_PART_THROTTLED];
}

/* ---- Who held the CPU ---- */

struct occupant_search {
    const struct cpu *cpu;
    struct live_occupant *found;
    __u64 instant_ns;
};

static inline const struct live_occupant *occupant_before(const struct cpu *cpu, __u64 n_later)
{
    __u64 index = cpu->n_occupants - 1 - n_later;
    barrier_var(index);
    return &cpu->occupants[index % OCCUPANTS];
}

static long try_occupant(__u32 index, struct occupant_search *search)
{
    const struct live_occupant *occupant = occupant_before(search->cpu, index);
    if (occupant->until_ns < search->instant_ns)
        return 1;
    *search->found = *occupant;
    return 0;
}

/* At a random instant, so that each is blamed in proportion to its time. */
static __noinline void find_occupant(const struct thread *thread, struct draft *draft)
{
    const struct cpu *cpu = cpu_at(thread->queued_cpu);
    __u64 span_ns = draft->trace.parts_ns[LIVE_PART_QUEUED];
    if (!cpu || !span_ns)
        return;
    __u64 now_ns = draft->sample.time_ns;
    span_ns = least(span_ns, now_ns - occupant_before(cpu, OCCUPANTS - 1)->until_ns);
    struct occupant_search search = {cpu, &draft->trace.occupant, now_ns - random_below(span_ns)};
    bpf_loop(OCCUPANTS, try_occupant, &search, 0);
}

/* ---- What no stack stands for ---- */

struct leftovers {
    struct draft *draft;
    const struct thread *thread;
    __u64 now_ns;
};

static long send_leftover(__u32 index, struct leftovers *leftovers)
{
    struct draft *draft = leftovers->draft;
    __u64 state = index;
    barrier_var(state);
    if (state >= LIVE_STATES)
        return 1;
    __u64 sums_ns[LIVE_PARTS] = {0};
    for (int class = 0; class < LENGTH_CLASSES; class ++)
        for (int part = 0; part < LIVE_PARTS; part++)
            sums_ns[part] += leftovers->thread->carried_ns[state][class][part];
    if (!(sums_ns[0] | sums_ns[1] | sums_ns[2]))
        return 0;
    draft_begin_for(draft, leftovers->thread, leftovers->now_ns, LIVE_TRACE_LEFTOVER);
    draft->trace.state = state;
    __builtin_memcpy(draft->trace.carried_ns, sums_ns, sizeof sums_ns);
    send_bare(draft);
    return 0;
}

static inline void send_leftovers(struct draft *draft, const struct thread *thread, __u64 now_ns)
{
    bpf_loop(LIVE_STATES, send_leftover, &(struct leftovers){draft, thread, now_ns}, 0);
}
