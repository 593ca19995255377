#include "broker/cpu_wait.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

enum {
    MAX_THREADS_READ = 16
};

/* The file's first line is of the time for which some task waited. */
static uint64_t wait_of_cgroup(const struct cgroup *cgroup)
{
    g_autofree char *text = io_read_text_at(cgroup_folder(cgroup, HIERARCHY_V2), "cpu.pressure");
    const char *total = text ? strstr(text, " total=") : NULL;
    return total ? strtoull(total + strlen(" total="), NULL, 10) * NS_PER_US : 0;
}

static uint64_t wait_of_thread(int proc_fd, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("task/%d/schedstat", tid);
    g_autofree char *text = io_read_text_at(proc_fd, path);
    const char *second = text ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) : 0;
}

uint64_t cpu_wait_read_ns(const struct target *target)
{
    if (target_is_cgroup(target))
        return wait_of_cgroup(target->cgroup);
    if (target->kind == PCD__TARGET__KIND__THREAD)
        return wait_of_thread(target->proc_fd, target->task);
    g_autoptr(GArray) tids = procfs_threads(target->pid);
    uint64_t sum_ns = 0;
    for (guint i = 0; i < MIN(tids->len, MAX_THREADS_READ); i++)
        sum_ns += wait_of_thread(target->proc_fd, g_array_index(tids, pid_t, i));
    return sum_ns;
}
