#include "broker/counting/counter_plan.h"

#include <errno.h>
#include <string.h>

#include "broker/counting/wanted.h"
#include "broker/perf.h"

#define NO_COUNTER "this machine has no counter for it"
#define GROUP_IS_FULL "it cannot run at once with the rest of its group"
#define KERNEL_ONLY "it happens in the kernel, which this user may not count"

/* A perf event takes over a kilobyte of the kernel's memory, for which no container is charged. */
enum {
    MOST_COUNTERS = 128,
    MOST_EVENTS = 500000,
    MOST_COUNTERS_BELOW_TRACE = 16,
    MOST_EVENTS_BELOW_TRACE = 10000,
};

struct planner {
    struct counter_plan *plan;
    const struct processor *processor;
    GArray *wanted;
    const char **problems; /* of each, should it end up with no slot */
};

static struct wanted *wanted_at(const struct planner *p, size_t index)
{
    return &g_array_index(p->wanted, struct wanted, index);
}

/* On the broker itself, and never enabled. */
static int probe(const struct planner *p, const struct perf_event_attr *attr, int leader)
{
    return p->processor->open(attr, 0, -1, leader, 0);
}

static bool is_in_kernel_only(const struct event_spec *spec)
{
    return spec->type == PERF_TYPE_TRACEPOINT ||
           (spec->type == PERF_TYPE_SOFTWARE &&
            (spec->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             spec->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static void keep_to_user_space(struct planner *p)
{
    for (guint i = 0; i < p->wanted->len; i++) {
        struct wanted *wanted = wanted_at(p, i);
        if (wanted->spec.names_a_level)
            continue;
        if (is_in_kernel_only(&wanted->spec)) { /* it would read 0 */
            wanted->spec.is_absent = true;
            p->problems[i] = KERNEL_ONLY;
            continue;
        }
        wanted->spec.exclude_kernel = wanted->spec.exclude_hypervisor = true;
        if (!event_spec_is_clock(&wanted->spec) && !*wanted->spec.label) { /* a clock counts all */
            g_autofree char *name = wanted->name;
            wanted->name = event_spec_modified(name, "u");
        }
    }
    g_ptr_array_add(p->plan->warnings,
                    wire_warning_new("user_space_only",
                                     "run pcctl with sudo to count the kernel too",
                                     "events are counted in user space only, as :u marks"));
}

static bool check_rights(struct planner *p, struct error *err)
{
    struct perf_event_attr attr = perf_dummy_attr();
    OWNED_FD in_user = probe(p, &attr, -1);
    if (in_user < 0)
        return perf_failed_to("count", errno, "anything", err);
    attr.exclude_kernel = 0;
    OWNED_FD in_kernel = probe(p, &attr, -1);
    if (in_kernel < 0)
        keep_to_user_space(p);
    return true;
}

static const char *explain(const struct planner *p, struct slot slot, int os_errno)
{
    if (os_errno == EACCES || os_errno == EPERM)
        return "this user may not count it";
    if (os_errno == EMFILE || os_errno == ENFILE)
        return "pcd has too few descriptors";
    slot.attr.disabled = 1;
    OWNED_FD alone = slot.leader < 0 ? -1 : probe(p, &slot.attr, -1);
    return alone >= 0 ? GROUP_IS_FULL : NO_COUNTER;
}

/* Adds a group's slots for one kind of core, or with NULL for all. */
static void add_slots(struct planner *p, size_t first, size_t end, const struct core_pmu *core)
{
    struct counter_plan *plan = p->plan;
    bool is_pinned = false;
    bool is_hardware = false;
    for (size_t i = first; i < end; i++) {
        is_pinned |= wanted_at(p, i)->spec.pinned;
        is_hardware |= wanted_at(p, i)->spec.is_hardware;
    }
    int leader = -1;
    for (size_t i = first; i < end; i++) {
        const struct event_spec *spec = &wanted_at(p, i)->spec;
        if (spec->is_absent)
            continue;
        struct slot slot = {(uint32_t)i,
                            leader,
                            event_spec_attr(spec),
                            core ? core->cpus : NULL,
                            MAX(spec->multiplier, 1),
                            is_hardware,
                            .is_by_thread = true};
        if (core && event_spec_is_generic_hardware(spec))
            slot.attr.config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
        slot.attr.precise_ip = 0; /* it is about where a sample falls; a count is always precise */
        slot.attr.disabled = leader < 0;
        slot.attr.enable_on_exec = leader < 0; /* or Arm would not count it as taking a counter */
        slot.attr.pinned = leader < 0 && is_pinned;
        slot.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        slot.probe = probe(p, &slot.attr, leader < 0 ? -1 : counter_plan_slot(plan, leader)->probe);
        if (slot.probe < 0) {
            p->problems[i] = explain(p, slot, errno);
            continue;
        }
        leader = leader < 0 ? (int)plan->slots->len : leader;
        plan->has_pinned |= is_pinned;
        g_array_append_val(plan->slots, slot);
    }
}

static bool suits(const struct planner *p, size_t first, size_t end, const struct core_pmu *core)
{
    for (size_t i = first; i < end; i++) {
        const struct event_spec *spec = &wanted_at(p, i)->spec;
        bool is_generic = spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE;
        uint64_t type = is_generic ? spec->config[0] >> PERF_PMU_TYPE_SHIFT : spec->type;
        if (spec->is_hardware && !spec->is_absent && type && type != core->type)
            return false;
    }
    return true;
}

/* A group cannot span kinds of core, so on a hybrid processor each kind has its own copy. */
static void add_group(struct planner *p, size_t first, size_t end)
{
    const GArray *cores = p->processor->cores;
    GArray *slots = p->plan->slots;
    bool is_hybrid = false;
    for (size_t i = first; i < end; i++)
        is_hybrid |= cores->len > 1 && wanted_at(p, i)->spec.is_hardware;
    guint before = slots->len;
    for (guint i = 0; is_hybrid && i < cores->len; i++)
        if (suits(p, first, end, &g_array_index(cores, struct core_pmu, i)))
            add_slots(p, first, end, &g_array_index(cores, struct core_pmu, i));
    if (slots->len == before) /* an older kernel takes no PMU in a generic event */
        add_slots(p, first, end, NULL);

    for (guint i = before; is_hybrid && i < slots->len; i++) {
        guint n_kinds = 0;
        for (guint j = before; j < slots->len; j++)
            n_kinds +=
                counter_plan_slot(p->plan, j)->counter == counter_plan_slot(p->plan, i)->counter;
        counter_plan_slot(p->plan, i)->is_partial = n_kinds < cores->len;
    }
}

/* With `as_one`, hardware groups that stand side by side become one. */
static void lay_out(struct planner *p, bool as_one)
{
    g_array_set_size(p->plan->slots, 0);
    for (size_t first = 0, end = 1; first < p->wanted->len; first = end++) {
        const struct event_spec *lead = &wanted_at(p, first)->spec;
        for (; end < p->wanted->len; end++) {
            const struct wanted *next = wanted_at(p, end);
            if (!next->joins_group && !(as_one && lead->is_hardware && next->spec.is_hardware &&
                                        lead->pinned == next->spec.pinned && !*next->role))
                break;
        }
        add_group(p, first, end);
    }
}

static bool may_take_turns(const struct counter_plan *plan)
{
    const struct slot *first = NULL;
    for (guint i = 0; i < plan->slots->len; i++) {
        const struct slot *slot = counter_plan_slot(plan, i);
        if (slot->leader >= 0 || !slot->is_hardware || slot->attr.pinned)
            continue;
        if (first && slot->cpus == first->cpus)
            return true;
        first = first ? first : slot;
    }
    return false;
}

/* To tell a thread's own count as it exits, the kernel swaps counts between related threads by
 * their place in a list. Groups that take turns change places, and would get each other's. A second
 * set of them, for each thread, would also leave the total too few turns. */
static void lay_out_for_threads(struct planner *p)
{
    g_autofree const char **problems = g_memdup2(p->problems, p->wanted->len * sizeof *problems);
    guint n_slots = p->plan->slots->len;
    lay_out(p, true);
    if (p->plan->slots->len == n_slots && !may_take_turns(p->plan))
        return;
    memcpy(p->problems, problems, p->wanted->len * sizeof *problems);
    lay_out(p, false);
    for (guint i = 0; i < p->plan->slots->len; i++)
        counter_plan_slot(p->plan, i)->is_by_thread = !counter_plan_slot(p->plan, i)->is_hardware;
    g_ptr_array_add(p->plan->warnings,
                    wire_warning_new("too_many_for_rows", "count fewer hardware events",
                                     "the hardware events cannot all run at once, so they are not "
                                     "broken down, and are under [other]"));
}

static void describe(struct planner *p, uint32_t index)
{
    const struct wanted *wanted = wanted_at(p, index);
    const char *absence = wanted->spec.type == PERF_TYPE_TRACEPOINT
                              ? "pcd cannot read tracefs, which lists the tracepoints"
                              : NO_COUNTER;
    Pcd__Counter counter = PCD__COUNTER__INIT;
    counter.event = wanted->name;
    counter.unit = event_spec_is_clock(&wanted->spec) && !wanted->spec.is_absent ? "ns" : "";
    counter.problem = (char *)(p->problems[index] ? p->problems[index] : absence);
    counter.role = (char *)wanted->role;
    counter.formula = (char *)wanted->formula;
    counter.core = (char *)wanted->core;
    counter.width = wanted->width;
    for (guint i = 0; i < p->plan->slots->len; i++) {
        if (counter_plan_slot(p->plan, i)->counter == index) {
            counter.problem = "";
            counter.is_partial = counter_plan_slot(p->plan, i)->is_partial;
        }
    }
    g_ptr_array_add(p->plan->counters, message_copy(&counter.base));
}

static void close_probe(void *slot)
{
    close(((struct slot *)slot)->probe);
}

struct counter_plan *counter_plan_new(const Pcd__Counting *counting, bool may_trace,
                                      struct processor *processor, struct error *err)
{
    OWNED(counter_plan) plan = g_new0(struct counter_plan, 1);
    plan->processor = processor;
    plan->counters = g_ptr_array_new_with_free_func(message_free);
    plan->warnings = g_ptr_array_new_with_free_func(message_free);
    plan->slots = g_array_new(false, false, sizeof(struct slot));
    g_array_set_clear_func(plan->slots, close_probe);
    plan->by_thread = counting->by_thread;
    plan->most_events = may_trace ? MOST_EVENTS : MOST_EVENTS_BELOW_TRACE;

    g_autoptr(GArray) wanted =
        wanted_list(counting, may_trace, processor,
                    may_trace ? MOST_COUNTERS : MOST_COUNTERS_BELOW_TRACE, plan->warnings, err);
    if (!wanted)
        return NULL;
    g_autofree const char **problems = g_new0(const char *, wanted->len);
    struct planner p = {plan, processor, wanted, problems};
    if (!check_rights(&p, err))
        return NULL;
    lay_out(&p, false);
    if (plan->by_thread && may_take_turns(plan))
        lay_out_for_threads(&p);
    if (plan->by_thread && !processor->tells_exits)
        g_ptr_array_add(
            plan->warnings,
            wire_warning_new(
                "exits_not_told", "Linux 6.19 and later does",
                "this kernel does not tell an exited thread's count, so each new thread's first "
                "milliseconds are under [other]"));
    for (guint i = 0; i < wanted->len; i++)
        describe(&p, i);
    return MOVE(plan);
}

void counter_plan_free(struct counter_plan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->slots);
    g_ptr_array_unref(plan->counters);
    g_ptr_array_unref(plan->warnings);
    processor_free(plan->processor);
    g_free(plan);
}
