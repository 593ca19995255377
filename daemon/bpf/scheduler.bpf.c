/* scheduler.bpf.c: follows the targets' threads on and off the CPUs. A task that is not theirs is
 * looked at only for its cgroup. */
#include "waits.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* Set by the broker just before the recording's end. The accounts stand still from then on. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} stopped SEC(".maps");

static inline bool is_stopped(void)
{
    const __u32 only = 0;
    const __u32 *flag = bpf_map_lookup_elem(&stopped, &only);
    return flag && *flag;
}

static inline struct thread *admit_by_cgroup(__u64 task)
{
    __u32 target = bpf_get_current_pid_tgid() ? target_by_cgroup(task) : 0;
    struct thread *thread = target ? thread_add(task, bpf_ktime_get_ns()) : NULL;
    if (thread)
        thread_publish(thread, (struct live_member){target, LIVE_HEIRS_BY_CGROUP});
    return thread;
}

static inline void note_occupant(struct cpu *cpu, const struct thread *thread, __u64 now_ns)
{
    __u64 cgroup = bpf_get_current_pid_tgid() ? bpf_get_current_cgroup_id() : 0;
    cpu->occupants[cpu->n_occupants % OCCUPANTS] =
        (struct live_occupant){now_ns, cgroup, thread ? thread->member.target : 0};
    cpu->n_occupants++;
}

static __noinline bool wait_is_picked(const struct turn *turn, struct thread *thread)
{
    __u64 state = thread->state;
    __u64 now_ns = thread->since_ns;
    barrier_var(state);
    if (!thread->is_followed || state >= LIVE_STATES)
        return false;
    if (pace_weigh(&thread->tempos[state], PACE_ONE, now_ns, ring_stride(turn->control)))
        return true;
    if (now_ns - turn->control->trace.paced_ns > PACE_WINDOW_NS)
        turn->control->trace.paced_ns = now_ns;
    return false;
}

/* Gives whether its stack is to be taken. */
static __noinline bool leave(const struct turn *turn, struct thread *thread, __u64 task,
                             bool is_preempted, __u64 now_ns)
{
    if (thread->state == LIVE_RUNNING)
        thread->ran_ns += now_ns - least(thread->since_ns, now_ns);
    thread_count(thread, turn->control, false);
    __u32 task_state = kernel_int(task, trace_at->task_state);
    if (task_state & TASK_DEAD) {
        draft_begin_for(turn->draft, thread, now_ns, LIVE_TRACE_TIMES);
        if (settings.trace.followed_states >> LIVE_RUNNING & 1)
            send_bare(turn->draft);
        send_leftovers(turn->draft, thread, now_ns);
        bpf_map_delete_elem(&threads, &task);
        return false;
    }
    wait_begin(turn, thread, task, is_preempted ? 0 : task_state, now_ns);
    return wait_is_picked(turn, thread);
}

static inline __u64 class_of(__u64 length_ns)
{
    __u64 class = 0;
    for (int i = 0; i < LENGTH_CLASSES - 1; i++)
        class += ((1ULL << (SHORTEST_CLASS_LOG2 + 2 * i)) - 1 - length_ns) >> 63;
    return class;
}

static __noinline void settle(struct draft *draft, struct thread *thread, __u64 now_ns)
{
    __u64 parts_ns[LIVE_PARTS];
    wait_measure(thread, now_ns, parts_ns);
    __u64 length_ns = parts_ns[0] + parts_ns[1] + parts_ns[2];
    __u64 class = class_of(length_ns);
    __u64 state = thread->state;
    barrier_var(class);
    barrier_var(state);
    if (class >= LENGTH_CLASSES || state >= LIVE_STATES)
        return;
    __u64 *carried_ns = thread->carried_ns[state][class];
    if (thread->told_serial == thread->serial) {
        /* A look has already picked its waits in proportion to their lengths. */
        bool inherits = thread->looked_serial == thread->serial ||
                        random_below(1ULL << (SHORTEST_CLASS_LOG2 + 2 * class)) < length_ns;
        draft_begin_for(draft, thread, now_ns, LIVE_TRACE_TIMES);
        __builtin_memcpy(draft->trace.parts_ns, parts_ns, sizeof parts_ns);
        if (inherits)
            __builtin_memcpy(draft->trace.carried_ns, carried_ns, sizeof parts_ns);
        draft->trace.n_carried = thread->n_carried;
        find_occupant(thread, draft);
        if (send_bare(draft)) {
            for (int i = 0; i < LIVE_PARTS; i++)
                carried_ns[i] -= draft->trace.carried_ns[i];
            thread->n_carried = 0;
            return;
        }
    }
    for (int i = 0; i < LIVE_PARTS; i++)
        carried_ns[i] += parts_ns[i];
    thread->n_carried++;
}

static __noinline void arrive(const struct turn *turn, struct thread *thread, __u64 now_ns)
{
    if (thread->state != LIVE_RUNNING && thread->is_followed)
        settle(turn->draft, thread, now_ns);
    wait_dequeue(thread);
    thread->since_ns = now_ns;
    thread->state = LIVE_RUNNING;
    thread_count(thread, turn->control, true);
}

/* For a thread whose arrival the kernel did not announce: the earliest that it can have been. */
static inline __u64 unseen_arrival_ns(const struct cpu *cpu, const struct thread *thread,
                                      __u64 now_ns)
{
    __u64 switched_ns = occupant_before(cpu, 0)->until_ns;
    __u64 ready_ns = thread->woken_ns ? thread->woken_ns : now_ns;
    return least(switched_ns > ready_ns ? switched_ns : ready_ns, now_ns);
}

/* Gives whether the stack of the task that leaves is to be taken. It is a global function, so that
 * the verifier does not check the taking once for each way through it. */
__noinline int follow_switch(__u64 is_preempted, __u64 previous, __u64 next)
{
    struct thread *leaver = thread_of(previous);
    leaver = leaver ? leaver : admit_by_cgroup(previous);
    struct thread *comer = thread_of(next);
    struct cpu *cpu = cpu_at(bpf_get_smp_processor_id());
    struct turn turn;
    bool has_leaver = leaver;
    barrier_var(has_leaver); /* or the two pointers are tested by one OR, which 6.1 refuses */
    if (!cpu || (!has_leaver && !comer && cpu->n_queued <= 0) ||
        !turn_begin(&turn, DRAFT_USUAL, bpf_get_current_task_btf()))
        return false;
    __u64 now_ns = bpf_ktime_get_ns();
    if (is_stopped())
        return false;
    if (leaver && leaver->state != LIVE_RUNNING)
        arrive(&turn, leaver, unseen_arrival_ns(cpu, leaver, now_ns));
    if (cpu->n_queued > 0)
        note_occupant(cpu, leaver, now_ns);
    bool is_picked = leaver && leave(&turn, leaver, previous, is_preempted, now_ns);
    if (comer)
        arrive(&turn, comer, now_ns);
    return is_picked;
}

SEC("raw_tp/sched_switch")
int switched(struct bpf_raw_tracepoint_args *context)
{
    __u64 task = context->args[1];
    struct turn turn;
    struct thread *thread =
        follow_switch(context->args[0], task, context->args[2]) ? thread_of(task) : NULL;
    if (!thread || !turn_begin(&turn, DRAFT_USUAL, bpf_get_current_task_btf()))
        return 0;
    struct draft *draft = turn.draft;
    thread_renumber(thread, task);
    draft_begin_for(draft, thread, thread->since_ns, LIVE_TRACE_WAITING);
    describe_block(&turn, task);
    /* Those of a preempted thread show only how the interrupt came. */
    draft_count_kernel_frames(
        draft, thread->state <= LIVE_THROTTLED
                   ? 0
                   : bpf_get_stack(context, draft->kernel_frames, sizeof draft->kernel_frames, 0));
    draft_take_user_stack(&turn, task);
    if (send_with_stack(&turn))
        thread->told_serial = thread->serial;
    return 0;
}

SEC("raw_tp/sched_wakeup")
int woken(struct bpf_raw_tracepoint_args *context)
{
    struct thread *thread = thread_of(context->args[0]);
    if (thread && thread->state != LIVE_RUNNING && !thread->woken_ns)
        wait_enqueue(thread, context->args[0], bpf_ktime_get_ns());
    return 0;
}

SEC("raw_tp/sched_wakeup_new")
int born(struct bpf_raw_tracepoint_args *context)
{
    __u64 task = context->args[0];
    const struct thread *parent = thread_of(bpf_get_current_task());
    if (!parent)
        return 0;
    struct live_member member = parent->member;
    if (member.heirs == LIVE_HEIRS_BY_CGROUP)
        member.target = target_by_cgroup(task);
    bool is_thread = kernel_word(task, settings.layout.task_leader) != task;
    if (!member.target || member.heirs < (is_thread ? LIVE_HEIRS_THREADS : LIVE_HEIRS_ALL))
        return 0;
    __u64 now_ns = bpf_ktime_get_ns();
    struct thread *thread = thread_add(task, now_ns);
    if (!thread)
        return 0;
    wait_begin(NULL, thread, task, 0, now_ns);
    thread_publish(thread, member);
    return 0;
}

/* Unlike sched_wakeup, this always runs in the waker. A timeout comes as an interrupt, of a thread
 * that is seldom in a futex call. */
SEC("raw_tp/sched_waking")
int released(struct bpf_raw_tracepoint_args *context)
{
    const struct thread *waiter = thread_of(context->args[0]);
    if (!waiter || waiter->state == LIVE_RUNNING || waiter->told_serial != waiter->serial)
        return 0;
    __u64 task = bpf_get_current_task();
    const struct thread *waker = thread_of(task);
    struct turn turn;
    if (!waker || !turn_begin(&turn, DRAFT_USUAL, bpf_get_current_task_btf()))
        return 0;
    struct system_call call = system_call_of(turn.task);
    if (kind_of_call(&call) != LIVE_CALL_FUTEX)
        return 0;
    struct draft *draft = turn.draft;
    draft_begin_for(draft, waker, bpf_ktime_get_ns(), LIVE_TRACE_RELEASE);
    draft->trace.serial = waiter->serial;
    draft->trace.other_pid = waiter->pid;
    draft->trace.other_tid = waiter->tid;
    draft_take_user_stack(&turn, task);
    send_with_stack(&turn);
    return 0;
}
