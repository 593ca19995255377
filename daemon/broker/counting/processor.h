/* processor.h: what decides which hardware events a machine has. */
#pragma once

#include "broker/events/pmu.h"

struct processor {
    int devices;   /* see pmu.h */
    GArray *cores; /* of struct core_pmu */
    enum {
        MAKER_OTHER,
        MAKER_INTEL,
        MAKER_AMD,
    } maker;
    unsigned family; /* of an x86 */
    unsigned model;
    unsigned sve_quadwords; /* the 128-bit parts of an Arm's scalable vector, or 0 */
    bool tells_exits;       /* of its kernel: see exit_probe.h. False unless it was asked. */
    /* perf_open_in_group, except in tests. */
    int (*open)(const struct perf_event_attr *attr, int subject, int cpu, int leader,
                unsigned long flags);
};

/* This machine's. */
struct processor *processor_new(void);
void processor_free(struct processor *processor);
