#include "broker/counting/bank.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "broker/counting/task_record.h"
#include "broker/perf.h"

struct bank {
    const struct counter_plan *plan;
    size_t n_fds;
    int *fds; /* a slot after another, for each CPU; -1 for one of another kind of core */
    struct slot_value *last;
    /* A pinned event that loses its counter stops its clocks, and in an heir, or once its thread
     * has exited, nothing else shows it. This event keeps the true time. -1 if none is pinned. */
    int timekeeper;
};

int subject_open(const struct subject *subject, struct perf_event_attr attr, int cpu, int leader)
{
    attr.inherit = subject->reach != REACH_NOBODY;
    attr.inherit_thread = subject->reach == REACH_THREADS;
    attr.enable_on_exec = subject->from_exec && leader < 0;
    return perf_open_in_group(&attr, subject->id, cpu, leader,
                              subject->cpu < 0 ? 0 : PERF_FLAG_PID_CGROUP);
}

static bool runs_on(const struct slot *slot, int cpu)
{
    return cpu < 0 || !slot->cpus || perf_cpus_hold(slot->cpus, cpu);
}

static bool open_slots(const struct counter_plan *plan, const struct subject *subject, int cpu,
                       int *fds)
{
    for (guint i = 0; i < plan->slots->len; i++) {
        const struct slot *slot = counter_plan_slot(plan, i);
        if (!runs_on(slot, cpu) || (subject->is_for_a_row && !slot->is_by_thread))
            continue;
        struct perf_event_attr attr = slot->attr;
        attr.inherit_stat = subject->exit_cpus && slot->is_by_thread;
        task_record_ask(&attr);
        fds[i] = subject_open(subject, attr, cpu, slot->leader < 0 ? -1 : fds[slot->leader]);
        if (fds[i] < 0)
            return false;
    }
    return true;
}

static bool open_events(struct bank *bank, const struct subject *subject)
{
    size_t n_slots = bank->plan->slots->len;
    for (size_t part = 0; part * n_slots < bank->n_fds; part++) {
        int cpu = subject->exit_cpus ? g_array_index(subject->exit_cpus, int, part) : subject->cpu;
        if (!open_slots(bank->plan, subject, cpu, &bank->fds[part * n_slots]))
            return false;
    }
    if (!bank->plan->has_pinned)
        return true;
    struct perf_event_attr attr = perf_dummy_attr();
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    bank->timekeeper = subject_open(subject, attr, subject->cpu, -1);
    return bank->timekeeper >= 0;
}

struct bank *bank_new(const struct counter_plan *plan, const struct subject *subject)
{
    struct bank *bank = g_new0(struct bank, 1);
    bank->plan = plan;
    bank->n_fds = (size_t)plan->slots->len * (subject->exit_cpus ? subject->exit_cpus->len : 1);
    bank->fds = g_new(int, bank->n_fds + 1);
    for (size_t i = 0; i < bank->n_fds; i++)
        bank->fds[i] = -1;
    bank->last = g_new0(struct slot_value, plan->slots->len + 1);
    bank->timekeeper = -1;
    if (open_events(bank, subject))
        return bank;
    int failure = errno;
    bank_free(bank);
    errno = failure;
    return NULL;
}

void bank_free(struct bank *bank)
{
    if (!bank)
        return;
    for (size_t i = bank->n_fds; i-- > 0;)
        fd_close(&bank->fds[i]);
    fd_close(&bank->timekeeper);
    g_free(bank->fds);
    g_free(bank->last);
    g_free(bank);
}

static void switch_leaders(const struct bank *bank, unsigned long request)
{
    for (size_t i = 0; i < bank->n_fds; i++)
        if (counter_plan_slot(bank->plan, i % bank->plan->slots->len)->leader < 0)
            ioctl(bank->fds[i], request, 0);
}

/* The timekeeper starts last, and stops and is read first, so that it never runs the longer. */
void bank_enable(struct bank *bank)
{
    switch_leaders(bank, PERF_EVENT_IOC_ENABLE);
    ioctl(bank->timekeeper, PERF_EVENT_IOC_ENABLE, 0);
}

void bank_disable(struct bank *bank)
{
    ioctl(bank->timekeeper, PERF_EVENT_IOC_DISABLE, 0);
    switch_leaders(bank, PERF_EVENT_IOC_DISABLE);
}

static bool read_value(int fd, struct slot_value *value)
{
    return read(fd, value, sizeof *value) == sizeof *value;
}

static bool is_pinned(const struct counter_plan *plan, const struct slot *slot)
{
    return (slot->leader < 0 ? slot : counter_plan_slot(plan, slot->leader))->attr.pinned;
}

/* Gives false if a part of it has stopped before `time_ns`. */
static bool read_slot(const struct bank *bank, size_t slot, uint64_t time_ns,
                      struct slot_value *whole)
{
    bool keeps_up = true;
    for (size_t i = slot; i < bank->n_fds; i += bank->plan->slots->len) {
        struct slot_value part = {0};
        keeps_up &=
            bank->fds[i] < 0 || (read_value(bank->fds[i], &part) &&
                                 part.enabled_ns + part.enabled_ns / 50 + NS_PER_MS >= time_ns);
        slot_value_join(whole, part);
    }
    return keeps_up;
}

void bank_read(struct bank *bank, struct tally *tally)
{
    const struct counter_plan *plan = bank->plan;
    struct slot_value time = {0};
    read_value(bank->timekeeper, &time);
    g_autofree struct slot_value *changes = g_new0(struct slot_value, plan->slots->len + 1);
    for (guint i = 0; i < plan->slots->len; i++) {
        const struct slot *slot = counter_plan_slot(plan, i);
        struct slot_value *last = &bank->last[i];
        struct slot_value now = {0};
        if (!read_slot(bank, i, time.enabled_ns, &now) && is_pinned(plan, slot)) {
            tally->counts[slot->counter]->lost_counter = true;
            now = now.enabled_ns ? now : *last;
        }
        changes[i] = (struct slot_value){clock_since(last->count, now.count),
                                         clock_since(last->enabled_ns, now.enabled_ns),
                                         clock_since(last->running_ns, now.running_ns)};
        *last = now;
    }
    tally_add(tally, changes);
}

int bank_fd(const struct bank *bank, size_t part, size_t slot)
{
    return bank->fds[part * bank->plan->slots->len + slot];
}
