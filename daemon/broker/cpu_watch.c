#include "broker/cpu_watch.h"

#include <fcntl.h>

#include "broker/perf.h"

struct cpu_watch {
    int fd;          /* -1 once it has warned */
    GArray *covered; /* those that have been online throughout */
};

struct cpu_watch *cpu_watch_new(GArray *covered)
{
    struct cpu_watch watch = {open(PERF_ONLINE_CPUS_PATH, O_RDONLY | O_CLOEXEC),
                              g_array_copy(covered)};
    return g_memdup2(&watch, sizeof watch);
}

void cpu_watch_free(struct cpu_watch *watch)
{
    if (!watch)
        return;
    fd_close(&watch->fd);
    g_array_unref(watch->covered);
    g_free(watch);
}

void cpu_watch_look(struct cpu_watch *watch, struct crew *crew)
{
    char text[4096] = "";
    if (watch->fd < 0 || pread(watch->fd, text, sizeof text - 1, 0) <= 0)
        return;
    g_autoptr(GArray) before = MOVE(watch->covered);
    watch->covered = perf_parse_cpus(text);
    for (guint i = 0; watch->fd >= 0 && i < watch->covered->len; i++) {
        int cpu = g_array_index(watch->covered, int, i);
        if (perf_cpus_hold(before, cpu))
            continue;
        crew_warn(
            crew, "cpu_came_online", "record again, now that it is online",
            "CPU %d came online during the recording, and work done on it since may be missing",
            cpu);
        fd_close(&watch->fd);
    }
}
