/* sampler.bpf.c: runs at each overflow of a sampling event, and sends the worker the thread's
 * registers, its kernel frames, its Python frames and the live part of its user stack. */
#include "sending.h"

enum {
    MAX_TARGETS = 16384,
    MAX_CGROUP_DEPTH = 32,
    REGION_PAGES = 1 << LIVE_REGION_PAGES_LOG2,
    /* No CPU can fill more huge pages in so long. */
    REGION_WINDOW_LOG2 = 24,
    REGIONS_IN_WINDOW = 128,
};

char licence[] SEC("license") = "Dual MIT/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_TARGETS);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, __u64);   /* the ID of a cgroup */
    __type(value, __u32); /* its target, or 0 until it is armed */
} targets SEC(".maps");

struct region_budget {
    __u64 window;
    __u64 n_tried;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct region_budget);
} region_budgets SEC(".maps");

static long try_ancestor(__u32 level, __u32 *target)
{
    __u64 id = bpf_get_current_ancestor_cgroup_id((int)level);
    const __u32 *found = id ? bpf_map_lookup_elem(&targets, &id) : NULL;
    if (found)
        *target = *found;
    return !id || found;
}

/* Returning 1 has the kernel write a bare sample to the event's own ring, which is that of the
 * side-band, and so wakes the worker. */
static __always_inline int take(struct turn *turn, struct sample_context *context, __u64 event_id)
{
    const volatile struct live_layout *at = &settings.layout;
    struct draft *draft = turn->draft;
    __u64 task = bpf_get_current_task();
    /* The context really points to the kernel's own structure, which leads to the event. */
    __u64 event = kernel_word((__u64)context, at->context_event);
    __u64 parent = kernel_word(event, at->event_parent);
    event = parent ? parent : event;
    draft->sample.event_id = event_id ? event_id : kernel_word(event, at->event_id);
    draft->sample.period = context->period;
    draft_number(&draft->sample, task, kernel_word(event, at->event_namespace));
    if (!is_user_mode(context))
        draft_count_kernel_frames(
            draft, bpf_get_stack(context, draft->kernel_frames, sizeof draft->kernel_frames, 0));
    draft_take_user_stack(turn, task);
    enum delivery delivery = send_with_stack(turn);
    if (delivery == DELIVERY_FAILED)
        count_loss(turn);
    return delivery == DELIVERY_WAKES;
}

/* The cookie is 0 for an event that is tied to its target, and else one more than the series of a
 * timer on a CPU. */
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
    struct turn turn;
    if (!turn_begin(&turn, DRAFT_USUAL, bpf_get_current_task_btf()))
        return 0;
    __u32 stride = ring_stride(turn.control);
    if (bpf_get_prandom_u32() % stride)
        return 0;
    draft_begin(turn.draft, bpf_ktime_get_ns(), 0);
    turn.draft->sample.weight = stride;
    return take(&turn, context, cookie ? live_timer_id(target, cookie - 1) : 0);
}

static inline bool is_present(__u64 page)
{
    __u8 byte;
    return !bpf_probe_read_user(&byte, sizeof byte, (void *)(page << settings.trace.page_log2));
}

/* Whether this fault may bring a huge page. A probe that fails is dear, and most faults follow one
 * on the page before. */
static inline bool region_seems_empty(__u64 page)
{
    const __u32 only = 0;
    __u64 first = page & ~(REGION_PAGES - 1ULL);
    if (page != first && is_present(page - 1))
        return false;
    struct region_budget *budget = bpf_map_lookup_elem(&region_budgets, &only);
    if (!budget)
        return false;
    __u64 window = bpf_ktime_get_ns() >> REGION_WINDOW_LOG2;
    if (budget->window != window)
        *budget = (struct region_budget){window, 0};
    return budget->n_tried++ < REGIONS_IN_WINDOW && !is_present(first + REGION_PAGES - 1) &&
           !is_present(page + 1) && !is_present(first);
}

/* Runs before each page fault is handled. */
SEC("perf_event")
int fault(struct sample_context *context)
{
    struct turn turn;
    if (!turn_begin(&turn, DRAFT_USUAL, bpf_get_current_task_btf()))
        return 0;
    __u64 page = context->address >> settings.trace.page_log2;
    __u32 kind = region_seems_empty(page) ? LIVE_TRACE_REGION : LIVE_TRACE_PAGE;
    if ((kind == LIVE_TRACE_PAGE &&
         !live_page_is_picked(page, turn.control->trace.page_stride_log2)) ||
        is_present(page))
        return 0;
    draft_begin(turn.draft, bpf_ktime_get_ns(), kind);
    turn.draft->trace.address = page;
    return take(&turn, context, 0);
}
