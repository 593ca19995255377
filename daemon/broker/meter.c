#include "broker/meter.h"

#include "base/clock.h"
#include "broker/cgroup_usage.h"
#include "broker/cpu_wait.h"

struct reading {
    uint64_t time_ns;
    uint64_t charged_ns;
    uint64_t waited_ns;
    bool has_cgroup;
    struct cgroup_usage cgroup;
};

struct meter {
    const struct target *target;
    uint32_t id;
    const struct rig *rig;
    const struct event_set *events;
    struct reading last;
};

struct meter *meter_new(const struct target *target, uint32_t id, const struct rig *rig,
                        const struct event_set *events)
{
    return g_memdup2(&(struct meter){target, id, rig, .events = events}, sizeof(struct meter));
}

void meter_free(struct meter *meter)
{
    g_free(meter);
}

static bool take_reading(const struct meter *m, struct reading *reading)
{
    *reading =
        (struct reading){.time_ns = clock_now_ns(), .waited_ns = cpu_wait_read_ns(m->target)};
    reading->has_cgroup =
        m->target->cgroup && cgroup_usage_read(m->target->cgroup, &m->last.cgroup,
                                               m->rig->request->standing, &reading->cgroup);
    if (target_is_cgroup(m->target) && (reading->has_cgroup || m->last.has_cgroup)) {
        reading->charged_ns = reading->cgroup.cpu_ns;
        return reading->has_cgroup;
    }
    reading->charged_ns = m->events ? event_set_running_ns(m->events) : 0;
    return true;
}

uint64_t meter_start(struct meter *m)
{
    take_reading(m, &m->last);
    return m->last.cgroup.cpu_ns;
}

void meter_report(struct meter *m)
{
    struct reading now;
    if (!take_reading(m, &now))
        return;
    const struct reading *last = &m->last;
    Pcd__Usage usage = PCD__USAGE__INIT;
    usage.target = m->id;
    usage.start_ns = last->time_ns - m->rig->origin_ns;
    usage.end_ns = now.time_ns - m->rig->origin_ns;
    usage.charged_is_unknown = target_is_cgroup(m->target) && m->target->command;
    usage.charged_is_unknown |= !m->events && !(target_is_cgroup(m->target) && now.has_cgroup);
    usage.charged_is_unknown |= target_is_cgroup(m->target) && !m->target->is_newborn &&
                                now.has_cgroup && !last->has_cgroup;
    usage.charged_ns = usage.charged_is_unknown ? 0 : clock_since(last->charged_ns, now.charged_ns);
    usage.waited_ns = clock_since(last->waited_ns, now.waited_ns);
    usage.has_cgroup = now.has_cgroup && last->has_cgroup;
    if (usage.has_cgroup) {
        usage.cgroup_cpu_ns = clock_since(last->cgroup.cpu_ns, now.cgroup.cpu_ns);
        usage.quota_cpus = now.cgroup.quota_cpus;
        usage.periods = clock_since(last->cgroup.periods, now.cgroup.periods);
        usage.throttled_periods =
            clock_since(last->cgroup.throttled_periods, now.cgroup.throttled_periods);
    }
    crew_forward_usage(m->rig->crew, &usage);
    m->last = now;
}

void meter_seek_quota(struct meter *m)
{
    m->last.cgroup.sought_ns = 0;
}
