/* perf.h: the perf_event_open system call. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/owned.h"

#ifndef PERF_ATTR_SIZE_VER8 /* headers before Linux 6.3, which may lack it */
#define PERF_FORMAT_LOST (1U << 4)
#endif

/* `subject` is a task, 0 for the broker itself, or with PERF_FLAG_PID_CGROUP a cgroup's folder.
 * Gives -1 and sets errno on failure. */
int perf_open(const struct perf_event_attr *attr, int subject, int cpu, unsigned long flags);
int perf_open_in_group(const struct perf_event_attr *attr, int subject, int cpu, int leader,
                       unsigned long flags);

/* An event that counts nothing, on the clock that all of a recording's events share. */
struct perf_event_attr perf_dummy_attr(void);

/* Explains a failed perf_open of `what`. Always yields false. */
bool perf_failed(int os_errno, const char *what, struct error *err);
bool perf_failed_to(const char *verb, int os_errno, const char *what, struct error *err);
/* The same for a ring that could not be mapped. */
bool perf_lacks_locked_memory(struct error *err);

#define PERF_ONLINE_CPUS_PATH "/sys/devices/system/cpu/online"

/* An array of int, which may have gaps. */
GArray *perf_online_cpus(struct error *err);
/* The same from the kernel's notation, as in "0-3,6". */
GArray *perf_parse_cpus(const char *text);
bool perf_cpus_hold(const GArray *cpus, int cpu);
