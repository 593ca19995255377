/* pmu.h: the kernel's sources of events, and the names and fields that each publishes. `devices`
 * is the folder that holds them, which pmu_open_devices gives. */
#pragma once

#include "broker/events/event_spec.h"

int pmu_open_devices(void);

/* One kind of processor core. */
struct core_pmu {
    char name[64];
    uint32_t type;
    GArray *cpus; /* of int; NULL for all */
};

/* An array of struct core_pmu: empty with no counters, and several on a hybrid processor. */
GArray *pmu_cores(int devices);

/* `terms` is what stands between the slashes of "cpu/event=0x3c,inv/" or "msr/tsc/". */
bool pmu_parse(int devices, const char *pmu, const char *terms, struct event_spec *spec,
               struct error *err);
/* Finds an event by the name that some PMU publishes. */
bool pmu_find_event(int devices, const char *name, struct event_spec *spec);
bool pmu_has_event(int devices, const char *pmu, const char *name);
/* Adds each published name, for g_free. */
void pmu_list_events(int devices, GPtrArray *names);

/* A number under the PMU's caps/, or 0. */
uint64_t pmu_capability(int devices, const char *pmu, const char *name);
