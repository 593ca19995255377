/* event_spec.h: an event in perf's spelling, such as "cpu-clock:u", "LLC-load-misses", "r01c2",
 * "sched:sched_switch", "cpu/event=0x3c/" or "INST_RETIRED.ANY_P". */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/owned.h"

struct event_spec {
    uint32_t type;
    uint64_t config[3];
    bool is_absent;     /* it is well spelt, but this machine has no counter for it */
    bool is_hardware;   /* it takes up one of the processor's counters */
    bool names_a_level; /* by u, k or h */
    bool exclude_user;
    bool exclude_kernel;
    bool exclude_hypervisor;
    bool exclude_host;
    bool exclude_guest;
    bool exclude_idle;
    bool pinned;
    bool most_precise;
    unsigned precision;
    unsigned multiplier; /* what one count stands for; 0 is 1 */
    char label[64];      /* from name=, or empty */
};

/* Unless `may_trace`, only generic events are accepted, and a refusal says nothing of whether any
 * other exists. */
bool event_spec_parse(const char *text, bool may_trace, struct event_spec *spec, struct error *err);
/* The same text with more modifiers, for g_free. */
char *event_spec_modified(const char *text, const char *modifiers);

/* A disabled event with the spec's identity and modifiers. */
struct perf_event_attr event_spec_attr(const struct event_spec *spec);

/* It counts nanoseconds of CPU time. */
bool event_spec_is_clock(const struct event_spec *spec);
/* It advances whenever a task runs. */
bool event_spec_follows_cpu(const struct event_spec *spec);
/* Its meaning is the same on every kind of core. */
bool event_spec_is_generic_hardware(const struct event_spec *spec);
