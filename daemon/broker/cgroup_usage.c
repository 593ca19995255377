#include "broker/cgroup_usage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

#define NO_QUOTA_STANDS_NS (5 * NS_PER_S)
#define SEARCH_STANDS_NS (30 * NS_PER_S)

static double ratio(const char *quota, const char *period)
{
    double quota_us = quota ? strtod(quota, NULL) : 0; /* "max" and -1 both mean none */
    double period_us = period ? strtod(period, NULL) : 0;
    return quota_us > 0 && period_us > 0 ? quota_us / period_us : 0;
}

static double read_quota(int folder)
{
    g_autofree char *both = io_read_text_at(folder, "cpu.max");
    if (both)
        return ratio(both, strchr(both, ' '));
    g_autofree char *quota = io_read_text_at(folder, "cpu.cfs_quota_us");
    g_autofree char *period = io_read_text_at(folder, "cpu.cfs_period_us");
    return ratio(quota, period);
}

/* The tightest quota holds it back, be that its own or that of a pod or a slice above it. */
static void seek_quota(int own, struct cgroup_usage *usage)
{
    *usage = (struct cgroup_usage){.sought_ns = clock_now_ns()};
    /* crun puts the tasks and their limits in a cgroup below the container's scope. */
    OWNED_FD folder = openat(own, "container", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GString) way = g_string_new(folder < 0 ? "" : "container/");
    if (folder < 0)
        folder = fcntl(own, F_DUPFD_CLOEXEC, 0);
    for (; folder >= 0; hierarchy_climb(&folder), g_string_append(way, "../")) {
        double quota_cpus = read_quota(folder);
        if (quota_cpus <= 0 || (usage->quota_cpus > 0 && usage->quota_cpus <= quota_cpus))
            continue;
        usage->quota_cpus = quota_cpus;
        g_snprintf(usage->quota_stat, sizeof usage->quota_stat, "%scpu.stat", way->str);
    }
}

bool cgroup_usage_read(const struct cgroup *cgroup, const struct cgroup_usage *last, bool stands,
                       struct cgroup_usage *usage)
{
    int v1 = cgroup_folder(cgroup, HIERARCHY_CPU_V1);
    int v2 = cgroup_folder(cgroup, HIERARCHY_V2);
    int cpuacct = cgroup_folder(cgroup, HIERARCHY_CPUACCT_V1);
    *usage = *last;
    uint64_t holds_ns = stands ? SEARCH_STANDS_NS : last->quota_cpus > 0 ? 0 : NO_QUOTA_STANDS_NS;
    if (!last->sought_ns || clock_now_ns() - last->sought_ns > holds_ns)
        seek_quota(v1 >= 0 ? v1 : v2, usage);
    if (usage->quota_cpus > 0) {
        g_autofree char *stat = io_read_text_at(v1 >= 0 ? v1 : v2, usage->quota_stat);
        procfs_field(stat, "nr_periods", &usage->periods);
        procfs_field(stat, "nr_throttled", &usage->throttled_periods);
    }

    if (v2 >= 0) {
        g_autofree char *v2_stat = io_read_text_at(v2, "cpu.stat");
        uint64_t cpu_us = 0;
        bool found = procfs_field(v2_stat, "usage_usec", &cpu_us);
        usage->cpu_ns = cpu_us * NS_PER_US;
        return found;
    }
    g_autofree char *total = io_read_text_at(cpuacct, "cpuacct.usage");
    usage->cpu_ns = total ? strtoull(total, NULL, 10) : 0;
    return total;
}
