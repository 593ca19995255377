#include "broker/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/io.h"
#include "broker/procfs.h"

int perf_open_in_group(const struct perf_event_attr *attr, int subject, int cpu, int leader,
                       unsigned long flags)
{
    struct perf_event_attr sized = *attr; /* the kernel may write to it */
    sized.size = sizeof sized;
    return (int)syscall(SYS_perf_event_open, &sized, subject, cpu, leader,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

enum {
    MAX_CPUS = 8192 /* that a kernel can be built for */
};

int perf_open(const struct perf_event_attr *attr, int subject, int cpu, unsigned long flags)
{
    return perf_open_in_group(attr, subject, cpu, -1, flags);
}

struct perf_event_attr perf_dummy_attr(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

bool perf_failed_to(const char *verb, int os_errno, const char *what, struct error *err)
{
    switch (os_errno) {
    case EACCES:
    case EPERM:
        error_set(err, ERROR_DENIED, 0,
                  "run pcctl with sudo, or grant pcd CAP_PERFMON and CAP_SYS_PTRACE; in a "
                  "container, pcd needs CAP_SYS_ADMIN",
                  "no permission to %s %s (kernel.perf_event_paranoid is %ld)", verb, what,
                  procfs_sysctl("perf_event_paranoid", 2));
        break;
    case EMFILE:
    case ENFILE:
        error_set(err, ERROR_LIMIT, 0,
                  "raise pcd's hard limit on open files (ulimit -Hn); a process needs some for "
                  "each thread, and --container does not",
                  "pcd has too few descriptors to %s %s", verb, what);
        break;
    case ENOSYS:
        error_set(err, ERROR_UNSUPPORTED, 0, "pcd needs a kernel built with CONFIG_PERF_EVENTS",
                  "this kernel has no perf events");
        break;
    default:
        error_set(err, ERROR_FAILED, os_errno, NULL, "cannot %s %s", verb, what);
    }
    err->os_errno = os_errno;
    return false;
}

bool perf_failed(int os_errno, const char *what, struct error *err)
{
    return perf_failed_to("sample", os_errno, what, err);
}

bool perf_lacks_locked_memory(struct error *err)
{
    return error_set(err, ERROR_LIMIT, errno,
                     "grant pcd CAP_IPC_LOCK, or raise `ulimit -l` or kernel.perf_event_mlock_kb",
                     "there is too little locked memory for the sample rings");
}

GArray *perf_parse_cpus(const char *text)
{
    GArray *cpus = g_array_new(false, false, sizeof(int));
    for (char *at = (char *)text; g_ascii_isdigit(*at); at += *at == ',') {
        long first = strtol(at, &at, 10);
        long last = *at == '-' ? strtol(at + 1, &at, 10) : first;
        for (long cpu = first; cpu <= last && cpu < MAX_CPUS && cpus->len < MAX_CPUS; cpu++)
            g_array_append_vals(cpus, &(int){(int)cpu}, 1);
    }
    return cpus;
}

GArray *perf_online_cpus(struct error *err)
{
    static const char path[] = PERF_ONLINE_CPUS_PATH;
    g_autofree char *text = io_read_text_at(AT_FDCWD, path);
    if (!text) {
        error_set(err, ERROR_FAILED, errno, "mount /sys", "cannot read %s", path);
        return NULL;
    }
    return perf_parse_cpus(text);
}

bool perf_cpus_hold(const GArray *cpus, int cpu)
{
    for (guint i = 0; i < cpus->len; i++)
        if (g_array_index(cpus, int, i) == cpu)
            return true;
    return false;
}
