/* event_spec.h: an event in perf's spelling, such as "cpu-clock:u", "LLC-load-misses", "r01c2" or
 * "sched:sched_switch". */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct event_spec {
    uint32_t type;
    uint64_t config;
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_hypervisor;
    bool exclude_host;
    bool exclude_guest;
    bool exclude_idle;
    bool pinned;
    bool most_precise;
    unsigned precision;
};

/* By its form alone. */
bool event_spec_names_a_tracepoint(const char *text);
bool event_spec_parse(const char *text, struct event_spec *spec, struct error *err);

/* It counts nanoseconds of CPU time. */
bool event_spec_is_clock(const struct event_spec *spec);
/* It advances whenever a task runs. */
bool event_spec_follows_cpu(const struct event_spec *spec);
