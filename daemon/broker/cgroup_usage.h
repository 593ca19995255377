/* cgroup_usage.h: the CPU time that a cgroup has been charged, and what its quota has cost it. */
#pragma once

#include "broker/cgroup.h"

struct cgroup_usage {
    uint64_t cpu_ns;
    uint64_t periods;
    uint64_t throttled_periods;
    double quota_cpus;   /* 0: none */
    uint64_t sought_ns;  /* when a quota was last looked for */
    char quota_stat[64]; /* the cpu.stat that goes with the quota, from the cgroup's folder */
};

/* Fails if no hierarchy accounts for the cgroup, or it has been removed. `last` is zeroed at first.
 * The search for a quota is most of the cost, so one that failed stands for a few seconds;
 * and for a recording that `stands` for days, any does for half a minute. */
bool cgroup_usage_read(const struct cgroup *cgroup, const struct cgroup_usage *last, bool stands,
                       struct cgroup_usage *usage);
