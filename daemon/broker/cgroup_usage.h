/* cgroup_usage.h: the CPU time that a cgroup has been charged, and what its quota has cost it. */
#pragma once

#include "broker/cgroup.h"

struct cgroup_usage {
    uint64_t cpu_ns;
    uint64_t periods;
    uint64_t throttled_periods;
    double quota_cpus; /* 0: none */
};

/* Fails if no hierarchy accounts for the cgroup, or it has been removed. */
bool cgroup_usage_read(const struct cgroup *cgroup, struct cgroup_usage *usage);
