#include "supervisor/footprint.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    /* In /proc/PID/stat, from the state on: its own times, and those of the children it reaped. */
    FIRST_TIME_FIELD = 11,
    N_TIME_FIELDS = 4,
};

static char *read_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = io_read_text_at(AT_FDCWD, path);
    return text ? text : g_strdup("");
}

static void add_process(pid_t pid, Ipc__Footprint *sum)
{
    g_autofree char *stat = read_proc(pid, "stat");
    const char *name_end = strrchr(stat, ')');
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", -1);
    if (g_strv_length(fields) < FIRST_TIME_FIELD + N_TIME_FIELDS)
        return;
    sum->n_processes++;
    for (int i = 0; i < N_TIME_FIELDS; i++)
        sum->cpu_s += strtod(fields[FIRST_TIME_FIELD + i], NULL) / (double)sysconf(_SC_CLK_TCK);
    g_autofree char *rollup = read_proc(pid, "smaps_rollup");
    const char *share = strstr(rollup, "\nPss:");
    sum->memory_bytes += share ? strtoull(strchr(share, ':') + 1, NULL, 10) << 10 : 0;
}

void footprint_measure(Ipc__Footprint *footprint)
{
    Ipc__Footprint sum = IPC__FOOTPRINT__INIT;
    g_autoptr(GArray) family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_vals(family, &(pid_t){getpid()}, 1);
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        add_process(pid, &sum);
        g_autofree char *name = g_strdup_printf("task/%d/children", pid);
        g_autofree char *children = read_proc(pid, name);
        for (char *at = children; (pid = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(family, pid);
    }
    sum.cpu_s = MAX(sum.cpu_s, footprint->cpu_s); /* one may have been reaped meanwhile */
    *footprint = sum;
}
