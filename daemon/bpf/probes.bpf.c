/* probes.bpf.c: runs at the first instruction of a probed function, and at each by which it leaves.
 * A call's two ends have the same stack pointer. No return address is ever replaced. */
#include "threads.h"

/* An allocator's calls of its own entry points are this close to the outer one. */
#define NESTED_BYTES 4096
#define NESTED_NS 10000000

enum {
    MAX_BLOCKS = 1 << 18,
    MAX_ALLOCATORS = 16384,
};

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} hits SEC(".maps");

/* A thread's call of an allocator. */
struct allocator {
    __u64 sp; /* 0 between calls */
    __u64 start_ns;
    __u64 size;
    __u64 result_at; /* where the address is to be stored, or 0 if it is returned */
    struct tempo tempo;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_ALLOCATORS);
    __type(key, __u64);
    __type(value, struct allocator);
} allocators SEC(".maps");

struct block {
    __u64 pid;
    __u64 address;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_BLOCKS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, struct block);
    __type(value, __u8);
} blocks SEC(".maps");

/* On success the draft has the thread's numbers and registers, and is to be let go. */
static __noinline bool hit_begin(struct turn *turn, __u64 cookie)
{
    const __u32 only = 0;
    __u64 *n_hits = bpf_map_lookup_elem(&hits, &only);
    const struct constants *known = the_constants();
    if (!n_hits || !known || !turn_begin(turn, DRAFT_OF_PROBES, bpf_get_current_task_btf()))
        return false;
    (*n_hits)++;
    struct draft *draft = turn->draft;
    if (__sync_lock_test_and_set(&draft->is_busy, 1)) {
        __sync_fetch_and_add(&turn->control->n_lost, 1);
        return false;
    }
    draft_begin(draft, bpf_ktime_get_ns(), LIVE_TRACE_FREE);
    draft->sample.event_id = live_timer_id(cookie >> 32, 0);
    draft_number(&draft->sample, bpf_get_current_task(), known->namespace);
    draft_take_registers(turn);
    return true;
}

static inline bool is_left_out(const struct draft *draft, __u64 cookie)
{
    __u32 only_tid = (__u32)cookie >> 8;
    return only_tid && only_tid != draft->sample.tid;
}

SEC("uprobe")
int timed(void *context)
{
    __u64 cookie = bpf_get_attach_cookie(context);
    struct turn turn;
    if (!hit_begin(&turn, cookie))
        return 0;
    struct draft *draft = turn.draft;
    __u8 role = cookie;
    bool is_entry = role == LIVE_ROLE_ENTRY || role == LIVE_ROLE_GO_ENTRY;
    __u64 sp = draft->sample.registers[SP_INDEX];
    draft->trace.kind = is_entry ? LIVE_TRACE_ENTRY : LIVE_TRACE_EXIT;
    draft->trace.size = -sp;
    draft->sample.flags |= LIVE_HAS_USER;
    if (role == LIVE_ROLE_GO_ENTRY || role == LIVE_ROLE_GO_EXIT) { /* its stack may be moved */
        draft->trace.address = draft->sample.registers[GO_G_INDEX];
        draft->trace.size += user_word(&turn, draft->trace.address, G_HIGH * sizeof(__u64));
    }
    struct thread *thread = thread_of(bpf_get_current_task());
    if (thread && (sp >= thread->call_sp || draft->trace.address))
        thread->call_sp = is_entry ? sp : 0;
    if (!is_left_out(draft, cookie) && !send_bare(draft))
        count_loss(&turn);
    draft->is_busy = 0;
    return 0;
}

static __noinline void release(const struct turn *turn, __u64 address)
{
    struct draft *draft = turn->draft;
    struct block block = {draft->sample.pid, address};
    if (!bpf_map_lookup_elem(&blocks, &block) || bpf_map_delete_elem(&blocks, &block))
        return;
    draft->trace.address = address;
    if (!send_bare(draft))
        count_loss(turn);
}

static inline struct allocator *own_allocator(void)
{
    __u64 id = bpf_get_current_pid_tgid();
    struct allocator *call = bpf_map_lookup_elem(&allocators, &id);
    if (call)
        return call;
    bpf_map_update_elem(&allocators, &id, &(struct allocator){0}, BPF_NOEXIST);
    return bpf_map_lookup_elem(&allocators, &id);
}

static __noinline void enter_allocator(const struct draft *draft, __u8 role)
{
    const __u64 *registers = draft->sample.registers;
    struct allocator *call = own_allocator();
    if (!call || (call->sp - registers[SP_INDEX] - 1 < NESTED_BYTES &&
                  draft->sample.time_ns - call->start_ns < NESTED_NS))
        return;
    __u64 first = registers[ARGUMENT_1_INDEX];
    __u64 second = registers[ARGUMENT_2_INDEX];
    call->sp = registers[SP_INDEX];
    call->start_ns = draft->sample.time_ns;
    call->result_at = role == LIVE_ROLE_POSIX_MEMALIGN ? first : 0;
    call->size = role == LIVE_ROLE_MALLOC           ? first
                 : role == LIVE_ROLE_CALLOC         ? first * second
                 : role == LIVE_ROLE_POSIX_MEMALIGN ? registers[ARGUMENT_3_INDEX]
                                                    : second;
}

/* Gives whether this ends a call whose stack is to be taken. */
static __noinline bool leave_allocator(const struct turn *turn)
{
    struct draft *draft = turn->draft;
    struct allocator *call = own_allocator();
    if (!call || call->sp != draft->sample.registers[SP_INDEX])
        return false;
    call->sp = 0;
    struct block block = {draft->sample.pid, draft->sample.registers[0]};
    if (call->result_at)
        block.address = (__u32)block.address ? 0 : user_word(turn, call->result_at, 0);
    if (!block.address || !call->size)
        return false;
    draft->trace.size =
        pace_weigh(&call->tempo, call->size, draft->sample.time_ns, ring_stride(turn->control));
    if (!draft->trace.size)
        return false;
    draft->trace.kind = LIVE_TRACE_ALLOCATION;
    if (!bpf_map_update_elem(&blocks, &block, &(__u8){0}, BPF_ANY))
        draft->trace.address = block.address;
    return true;
}

SEC("uprobe")
int allocated(void *context)
{
    __u64 cookie = bpf_get_attach_cookie(context);
    struct turn turn;
    if (!hit_begin(&turn, cookie))
        return 0;
    struct draft *draft = turn.draft;
    __u8 role = cookie;
    if (role == LIVE_ROLE_FREE || role == LIVE_ROLE_REALLOC)
        release(&turn, draft->sample.registers[ARGUMENT_1_INDEX]);
    if (role != LIVE_ROLE_EXIT && role != LIVE_ROLE_FREE && !is_left_out(draft, cookie))
        enter_allocator(draft, role);
    if (role == LIVE_ROLE_EXIT && leave_allocator(&turn)) {
        draft_take_user_stack(&turn, bpf_get_current_task());
        if (!send_with_stack(&turn))
            count_loss(&turn);
    }
    draft->is_busy = 0;
    return 0;
}
