/* threads.h: the table of the targets' threads, which is all that the scheduler's hooks look at. */
#pragma once

#include "pace.h"
#include "sending.h"

enum {
    MAX_MEMBERS = 65536,
    MAX_THREADS = 65536,
    MAX_CGROUP_DEPTH = 32,
    /* Waits are of one class if their lengths are within a factor of four. */
    LENGTH_CLASSES = 7,
    SHORTEST_CLASS_LOG2 = 13,
    NOT_QUEUED = -1,
};

#define trace_at (&settings.trace.layout)

struct thread {
    struct live_member member; /* its target is 0 until all else is set */
    __u32 pid;
    __u32 tid;
    __u32 container_pid;
    __u32 container_tid;
    __u32 state;
    __u8 is_followed; /* its present wait is of interest */
    __u8 is_counted;  /* as running */
    __s32 queued_cpu;
    __u64 since_ns; /* when it got a CPU, or left one */
    __u64 woken_ns; /* 0 while it is blocked */
    __u64 ran_ns;
    __u64 serial;
    __u64 told_serial;   /* of the last wait whose stack was sent */
    __u64 looked_serial; /* the same, if a look sent it */
    __u64 shown_ns;      /* when that was */
    __u64 looked_ns;
    __u64 queue; /* its group's run queue, and for how long that had been throttled */
    __u64 queue_stopped_ns;
    __u64 call_sp; /* of the outermost timed call that it is in, or 0 */
    __u64 n_carried;
    struct tempo tempos[LIVE_STATES];
    __u64 carried_ns[LIVE_STATES][LENGTH_CLASSES][LIVE_PARTS];
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_MEMBERS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);
    __type(value, struct live_member);
} members SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64); /* the address of its task */
    __type(value, struct thread);
} threads SEC(".maps");

/* Apart from the controls, which the worker can read. */
struct constants {
    __u64 namespace; /* the broker's, by which tasks are numbered */
    struct thread blank;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct constants);
} constants SEC(".maps");

static inline struct constants *the_constants(void)
{
    const __u32 only = 0;
    return bpf_map_lookup_elem(&constants, &only);
}

static inline struct thread *thread_of(__u64 task)
{
    struct thread *thread = bpf_map_lookup_elem(&threads, &task);
    return thread && thread->member.target ? thread : NULL;
}

/* Never 0. The kernel counts a switch before it announces it. */
static inline __u64 serial_of(__u64 task)
{
    return 1 + kernel_word(task, trace_at->task_waits) +
           kernel_word(task, trace_at->task_preemptions);
}

struct cgroup_search {
    __u64 cgroup;
    struct live_member found;
};

static long try_cgroup(__attribute__((unused)) __u32 index, struct cgroup_search *search)
{
    __u64 id = kernel_word(kernel_word(search->cgroup, trace_at->cgroup_node), trace_at->node_id);
    const struct live_member *found = bpf_map_lookup_elem(&members, &id);
    if (found)
        search->found = *found;
    search->cgroup = kernel_word(search->cgroup, trace_at->cgroup_parent);
    return found || !search->cgroup;
}

static __noinline __u32 target_by_cgroup(__u64 task)
{
    struct cgroup_search search = {
        kernel_word(kernel_word(task, trace_at->task_cgroups), trace_at->cgroups_unified), {0}};
    bpf_loop(MAX_CGROUP_DEPTH, try_cgroup, &search, 0);
    return search.found.target;
}

/* A task that is exiting has lost its numbers, and keeps those that it had. */
static __noinline void thread_renumber(struct thread *thread, __u64 task)
{
    const volatile struct live_layout *at = &settings.layout;
    const struct constants *known = the_constants();
    __u64 own = kernel_word(task, at->task_pid);
    __u32 tid = known ? number_in(own, known->namespace) : 0;
    if (!known || !tid || tid == thread->tid)
        return;
    __u64 leader = kernel_word(kernel_word(task, at->task_leader), at->task_pid);
    thread->tid = tid;
    thread->pid = number_in(leader, known->namespace);
    thread->container_pid = number_in(leader, 0);
    thread->container_tid = number_in(own, 0);
}

/* It is running, and is not to be found until its member is set. */
static __noinline struct thread *thread_add(__u64 task, __u64 now_ns)
{
    const struct constants *known = the_constants();
    if (!known || !known->namespace || !kernel_word(task, settings.layout.task_mm) ||
        bpf_map_update_elem(&threads, &task, &known->blank, BPF_NOEXIST))
        return NULL;
    struct thread *thread = bpf_map_lookup_elem(&threads, &task);
    if (!thread)
        return NULL;
    thread->queued_cpu = NOT_QUEUED;
    thread->since_ns = now_ns;
    thread_renumber(thread, task);
    return thread;
}

static inline void thread_publish(struct thread *thread, struct live_member member)
{
    thread->member.heirs = member.heirs;
    __sync_lock_test_and_set(&thread->member.target, member.target);
}

static __noinline void draft_begin_for(struct draft *draft, const struct thread *thread,
                                       __u64 time_ns, __u32 kind)
{
    draft_begin(draft, time_ns, LIVE_TRACE_TIMES);
    draft->trace.kind = kind;
    draft->trace.state = thread->state;
    draft->trace.serial = thread->serial;
    draft->trace.ran_ns = thread->ran_ns;
    draft->trace.left_ns = thread->since_ns;
    draft->trace.container_tid = thread->container_tid;
    draft->sample.event_id = live_timer_id(thread->member.target, 0);
    draft->sample.pid = thread->pid;
    draft->sample.tid = thread->tid;
    draft->sample.container_pid = thread->container_pid;
}

/* ---- How many run at once ---- */

struct recount {
    struct live_trace_control *control;
    __u64 change;
};

static long try_recount(__attribute__((unused)) __u32 index, struct recount *recount)
{
    struct live_trace_control *shared = recount->control;
    __u64 before = *(volatile __u64 *)&shared->running;
    __u64 count = before & ((1 << LIVE_RUNNING_COUNT_BITS) - 1);
    __u64 stamp = bpf_ktime_get_ns() >> LIVE_RUNNING_TICK_LOG2 << LIVE_RUNNING_COUNT_BITS;
    if (__sync_val_compare_and_swap(&shared->running, before, stamp + count + recount->change) !=
        before)
        return 0;
    __s64 span = (__s64)(stamp - (before - count));
    __u64 level = least(count, LIVE_RUNNING_LEVELS - 1);
    barrier_var(level);
    if (before && span > 0 && level < LIVE_RUNNING_LEVELS)
        __sync_fetch_and_add(&shared->running_ns[level],
                             (__u64)span >> LIVE_RUNNING_COUNT_BITS << LIVE_RUNNING_TICK_LOG2);
    return 1;
}

static inline void thread_count(struct thread *thread, struct live_control *shared, bool is_running)
{
    if (!settings.trace.counts_running || thread->is_counted == is_running)
        return;
    thread->is_counted = is_running;
    bpf_loop(1024, try_recount, &(struct recount){&shared->trace, is_running ? 1 : -1}, 0);
}
