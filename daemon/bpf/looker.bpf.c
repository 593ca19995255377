/* looker.bpf.c: visits every task, to reach the targets' threads that the scheduler has no cause to
 * mention. It runs in whoever reads it, and stops nothing. */
#define READS_OTHER_TASKS
#include "waits.h"

/* A younger wait is likely to end while its stack is copied. */
#define SETTLED_NS 500000
#define TIMES_INTERVAL_NS 450000000

char licence[] SEC("license") = "Dual MIT/GPL";

struct visit {
    struct {
        struct seq_file *output;
    } * iterator;
    struct task_struct *task;
};

/* As a number, which the verifier lets us add to. */
static inline __u64 address_of(struct task_struct *task)
{
    return kernel_word((__u64)&task, 0);
}

static inline bool is_on_cpu(__u64 task)
{
    return kernel_byte(task, trace_at->task_on_cpu);
}

static bool has_moved(const struct turn *turn)
{
    __u64 task = address_of(turn->task);
    return is_on_cpu(task) || serial_of(task) != turn->draft->trace.serial;
}

static inline void observe(const struct turn *turn, struct thread *thread, __u64 task)
{
    thread_count(thread, turn->control, is_on_cpu(task));
    if (!is_on_cpu(task))
        wait_begin(turn, thread, task, kernel_int(task, trace_at->task_state), bpf_ktime_get_ns());
}

static inline struct live_member member_by_number(__u64 task, __u64 namespace)
{
    const volatile struct live_layout *at = &settings.layout;
    __u64 leader = kernel_word(kernel_word(task, at->task_leader), at->task_pid);
    __u64 key = LIVE_MEMBER_PID | number_in(leader, namespace);
    const struct live_member *found = bpf_map_lookup_elem(&members, &key);
    key = LIVE_MEMBER_TID | number_in(kernel_word(task, at->task_pid), namespace);
    found = found ? found : bpf_map_lookup_elem(&members, &key);
    return found ? *found : (struct live_member){0};
}

/* The broker reads this one, once it has added members. */
SEC("iter/task")
int admit(struct visit *visit)
{
    const volatile struct live_layout *at = &settings.layout;
    struct constants *known = the_constants();
    struct task_struct *visited = visit->task;
    struct turn turn;
    if (!visited || !known || !turn_begin(&turn, DRAFT_USUAL, visited))
        return 0;
    if (!known->namespace) {
        __u64 own = kernel_word(bpf_get_current_task(), at->task_pid);
        known->namespace = kernel_word(own + at->pid_numbers +
                                           (__u64)kernel_int(own, at->pid_level) * at->number_bytes,
                                       at->number_namespace);
    }
    __u64 task = address_of(visited);
    struct live_member member = {target_by_cgroup(task), LIVE_HEIRS_BY_CGROUP};
    if (!member.target)
        member = member_by_number(task, known->namespace);
    struct thread *thread = member.target ? thread_add(task, bpf_ktime_get_ns()) : NULL;
    if (!thread)
        return 0;
    observe(&turn, thread, task);
    thread_publish(thread, member);
    return 0;
}

/* The hooks say nothing of a thread that is moved to another cgroup. */
static inline bool has_left(const struct thread *thread, __u64 task)
{
    return thread->member.heirs == LIVE_HEIRS_BY_CGROUP &&
           target_by_cgroup(task) != thread->member.target;
}

static inline void dismiss(const struct turn *turn, struct thread *thread, __u64 task)
{
    thread_count(thread, turn->control, false);
    wait_dequeue(thread);
    bpf_map_delete_elem(&threads, &task);
}

/* The hooks may have missed a thread's last switch as it was admitted. */
static __noinline void catch_up(const struct turn *turn, struct thread *thread, __u64 task)
{
    __u64 since_ns = thread->since_ns;
    if (!thread->serial && !is_on_cpu(task) && thread->state == LIVE_RUNNING &&
        bpf_ktime_get_ns() - since_ns > SETTLED_NS && !thread->serial)
        observe(turn, thread, task);
    thread_renumber(thread, task);
}

/* A wait for a CPU is left until it is over, since only then is its throttled part known. */
static __noinline void send_times(struct draft *draft, struct thread *thread, __u64 task,
                                  __u64 now_ns, bool is_last)
{
    struct live_trace *trace = &draft->trace;
    draft_begin_for(draft, thread, now_ns, LIVE_TRACE_TIMES);
    if (trace->state == LIVE_RUNNING) {
        trace->ran_ns += now_ns - least(trace->left_ns, now_ns);
    } else if (thread->told_serial != trace->serial && !is_last) {
        return;
    } else {
        wait_measure(thread, now_ns, trace->parts_ns);
        if (!is_last) {
            trace->parts_ns[LIVE_PART_THROTTLED] = trace->parts_ns[LIVE_PART_QUEUED] = 0;
        } else if (is_throttled(task)) { /* the clock of an idle CPU stands still */
            trace->parts_ns[LIVE_PART_THROTTLED] += trace->parts_ns[LIVE_PART_QUEUED];
            trace->parts_ns[LIVE_PART_QUEUED] = 0;
        }
        find_occupant(thread, draft);
    }
    if (thread->serial == trace->serial && thread->state == trace->state && send_bare(draft))
        thread->looked_ns = now_ns;
}

/* Gives the thread's time for this look, or 0 if it is to be left alone. After the last one the
 * hooks are gone, and a task's address may be another's by now. */
static __noinline __u64 begin_look(const struct turn *turn, struct thread *thread, __u64 task)
{
    const struct constants *known = the_constants();
    __u64 closing_ns = turn->control->trace.closing_ns;
    if (!known || !kernel_word(task, settings.layout.task_mm))
        return 0;
    if (!closing_ns) {
        catch_up(turn, thread, task);
        return bpf_ktime_get_ns();
    }
    __u32 tid = number_in(kernel_word(task, settings.layout.task_pid), known->namespace);
    return tid == thread->tid ? closing_ns : 0;
}

static inline bool wants_stack(const struct thread *thread, const struct live_trace *trace,
                               __u64 now_ns)
{
    /* A worker that learnt late of the end has looked past it, and discards what it found then. */
    if (thread->shown_ns > now_ns)
        return true;
    /* The hooks may have sent it before the worker had met the thread's interpreter. */
    if (settings.trace.looks_at_all)
        return thread->looked_serial != trace->serial;
    return thread->told_serial != trace->serial && trace->left_ns + SETTLED_NS < now_ns;
}

/* The worker reads this one. It yields a byte for each thread that it reports, so that the worker
 * can empty the rings as it goes. */
SEC("iter.s/task")
int look(struct visit *visit)
{
    struct task_struct *visited = visit->task;
    if (!visited)
        return 0;
    __u64 task = address_of(visited);
    struct thread *thread = thread_of(task);
    struct turn turn;
    if (!thread || !turn_begin(&turn, DRAFT_USUAL, visited))
        return 0;
    struct draft *draft = turn.draft;
    draft->sample.time_ns = begin_look(&turn, thread, task);
    __u64 now_ns = *(volatile __u64 *)&draft->sample.time_ns;
    if (!now_ns)
        return 0;

    bool is_outside = has_left(thread, task);
    draft_begin_for(draft, thread, now_ns, LIVE_TRACE_WAITING);
    __u64 serial = draft->trace.serial;
    if (!is_outside && draft->trace.state != LIVE_RUNNING && thread->is_followed &&
        wants_stack(thread, &draft->trace, now_ns)) {
        describe_block(&turn, task);
        draft_count_kernel_frames(draft, draft->trace.state <= LIVE_THROTTLED
                                             ? 0
                                             : bpf_get_task_stack(visited, draft->kernel_frames,
                                                                  sizeof draft->kernel_frames, 0));
        draft_take_user_stack(&turn, task);
        if (send_with_stack(&turn)) {
            thread->looked_serial = serial;
            thread->shown_ns = now_ns;
            __sync_lock_test_and_set(&thread->told_serial, serial);
        }
    }

    bool is_last = is_outside || turn.control->trace.closing_ns;
    bool is_wanted =
        thread->state == LIVE_RUNNING ? settings.trace.followed_states & 1 : thread->is_followed;
    if (is_wanted && (is_last || now_ns - thread->looked_ns > TIMES_INTERVAL_NS))
        send_times(draft, thread, task, now_ns, is_last);
    if (is_last)
        send_leftovers(draft, thread, now_ns);
    if (is_outside)
        dismiss(&turn, thread, task);
    const char mark = '.';
    bpf_seq_write(visit->iterator->output, &mark, sizeof mark);
    return 0;
}
