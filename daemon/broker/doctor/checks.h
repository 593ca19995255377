/* checks.h: the doctor's checks. None enables an event, or opens one on another's process. */
#pragma once

#include "broker/doctor/exam.h"

typedef struct verdict check_fn(const struct exam *exam);

/* rights_checks.c */
check_fn check_access, check_capabilities, check_identity, check_paranoid, check_seccomp;

/* event_checks.c. All but the first need the exam's plan. */
check_fn check_perf_events, check_cgroup_events, check_kernel_sampling, check_locked_memory,
    check_pmu, check_sample_rate, check_tracefs;

/* host_checks.c */
check_fn check_bpf, check_cgroups, check_engine, check_kernel_symbols;

/* How to bring the host's cgroups into pcd's sight. */
const char *cure_cgroup_mount(const struct exam *exam);
