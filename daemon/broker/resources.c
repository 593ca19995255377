#include "broker/resources.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "broker/procfs.h"

/* What cgroup v1 shows for no limit is near this. */
#define NO_LIMIT_BYTES 0x1p62

static double field_of(int folder, const char *file, const char *key)
{
    g_autofree char *text = io_read_text_at(folder, file);
    uint64_t value;
    return procfs_field(text, key, &value) ? (double)value : NAN;
}

static double number_in(int folder, const char *file)
{
    g_autofree char *text = io_read_text_at(folder, file);
    return text && g_ascii_isdigit(*text) ? strtod(text, NULL) : NAN;
}

/* Of the first `most` numbers that follow `key`, as in "8:0 rbytes=4096 wbytes=0". */
static double sum_after(int folder, const char *file, const char *key, size_t most)
{
    g_autofree char *text = io_read_text_at(folder, file);
    double sum = text ? 0 : NAN;
    for (const char *at = text; at && most-- && (at = strstr(at, key)); at++)
        sum += strtod(at + strlen(key), NULL);
    return sum;
}

static double tick_ns(void)
{
    return (double)NS_PER_S / (double)sysconf(_SC_CLK_TCK);
}

static struct resources read_processes(const struct target *target)
{
    struct resources sum = {.stalled_ns = {NAN, NAN, NAN}, .memory_limit_bytes = NAN};
    g_autoptr(GArray) pids = target_processes(target);
    for (guint i = 0; i < pids->len; i++) {
        OWNED_FD process = procfs_open(g_array_index(pids, pid_t, i));
        g_autofree char *thread = g_strdup_printf("task/%d", target->task);
        OWNED_FD proc_fd = procfs_open_private(
            process, target->kind == PCD__TARGET__KIND__THREAD ? thread : ".", 0);
        g_autofree char *io = io_read_text_at(proc_fd, "io");
        struct task_stat stat;
        if (!procfs_stat(proc_fd, &stat) || stat.state == 'Z')
            continue;
        sum.user_ns += (double)stat.user_ticks * tick_ns();
        sum.kernel_ns += (double)stat.kernel_ticks * tick_ns();
        sum.memory_bytes += (double)stat.resident_pages * getpagesize();
        uint64_t bytes;
        sum.read_bytes += procfs_field(io, "read_bytes:", &bytes) ? (double)bytes : NAN;
        sum.write_bytes += procfs_field(io, "write_bytes:", &bytes) ? (double)bytes : NAN;
    }
    return sum;
}

static void prefer(double *figure, double better)
{
    *figure = isnan(better) ? *figure : better;
}

static void read_v1(const struct cgroup *cgroup, struct resources *r)
{
    int cpu = cgroup_folder(cgroup, HIERARCHY_CPUACCT_V1);
    prefer(&r->user_ns, field_of(cpu, "cpuacct.stat", "user") * tick_ns());
    prefer(&r->kernel_ns, field_of(cpu, "cpuacct.stat", "system") * tick_ns());
    int memory = cgroup_folder(cgroup, HIERARCHY_MEMORY_V1);
    prefer(&r->memory_bytes, number_in(memory, "memory.usage_in_bytes") -
                                 field_of(memory, "memory.stat", "total_inactive_file"));
    double limit = field_of(memory, "memory.stat", "hierarchical_memory_limit");
    r->memory_limit_bytes = limit < NO_LIMIT_BYTES ? limit : NAN;
}

static void read_v2(int folder, struct resources *r)
{
    static const char *const pressures[] = {"cpu.pressure", "memory.pressure", "io.pressure"};
    prefer(&r->user_ns, field_of(folder, "cpu.stat", "user_usec") * NS_PER_US);
    prefer(&r->kernel_ns, field_of(folder, "cpu.stat", "system_usec") * NS_PER_US);
    prefer(&r->memory_bytes,
           number_in(folder, "memory.current") - field_of(folder, "memory.stat", "inactive_file"));
    OWNED_FD above = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    for (; above >= 0; hierarchy_climb(&above))
        r->memory_limit_bytes = fmin(r->memory_limit_bytes, number_in(above, "memory.max"));
    prefer(&r->read_bytes, sum_after(folder, "io.stat", " rbytes=", SIZE_MAX));
    prefer(&r->write_bytes, sum_after(folder, "io.stat", " wbytes=", SIZE_MAX));
    for (size_t i = 0; i < COUNT_OF(pressures); i++) /* the first line is of "some" task stalled */
        r->stalled_ns[i] = sum_after(folder, pressures[i], " total=", 1) * NS_PER_US;
}

struct resources resources_read(const struct target *target)
{
    struct resources resources = read_processes(target);
    if (target_is_cgroup(target)) {
        read_v1(target->cgroup, &resources);
        read_v2(cgroup_folder(target->cgroup, HIERARCHY_V2), &resources);
    }
    return resources;
}
