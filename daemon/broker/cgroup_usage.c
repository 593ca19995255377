#include "broker/cgroup_usage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

static double ratio(const char *quota, const char *period)
{
    double quota_us = quota ? strtod(quota, NULL) : 0; /* "max" and -1 both mean none */
    double period_us = period ? strtod(period, NULL) : 0;
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : 0;
}

static double read_quota(int v1, int v2)
{
    g_autofree char *both = io_read_text_at(v2, "cpu.max");
    if (both)
        return ratio(both, strchr(both, ' '));
    g_autofree char *quota = io_read_text_at(v1, "cpu.cfs_quota_us");
    g_autofree char *period = io_read_text_at(v1, "cpu.cfs_period_us");
    return ratio(quota, period);
}

bool cgroup_usage_read(const struct cgroup *cgroup, struct cgroup_usage *usage)
{
    int v1 = cgroup_folder(cgroup, HIERARCHY_CPU_V1);
    int v2 = cgroup_folder(cgroup, HIERARCHY_V2);
    int cpuacct = cgroup_folder(cgroup, HIERARCHY_CPUACCT_V1);
    *usage = (struct cgroup_usage){.quota_cpus = read_quota(v1, v2)};

    g_autofree char *v1_stat = io_read_text_at(v1, "cpu.stat");
    g_autofree char *v2_stat = io_read_text_at(v2, "cpu.stat");
    const char *limit_stat = v1_stat ? v1_stat : v2_stat;
    /* crun puts the tasks and their limits in a cgroup below the container's scope. */
    OWNED_FD inner = openat(v2, "container", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autofree char *inner_stat = io_read_text_at(inner, "cpu.stat");
    if (inner_stat && read_quota(-1, inner) > 0) {
        usage->quota_cpus = read_quota(-1, inner);
        limit_stat = inner_stat;
    }
    procfs_field(limit_stat, "nr_periods", &usage->periods);
    procfs_field(limit_stat, "nr_throttled", &usage->throttled_periods);

    if (v2 >= 0) {
        uint64_t cpu_us = 0;
        bool found = procfs_field(v2_stat, "usage_usec", &cpu_us);
        usage->cpu_ns = cpu_us * NS_PER_US;
        return found;
    }
    g_autofree char *total = io_read_text_at(cpuacct, "cpuacct.usage");
    usage->cpu_ns = total ? strtoull(total, NULL, 10) : 0;
    return total;
}
