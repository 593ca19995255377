/* rings.h: a recording's perf rings: for each CPU, one for samples and one for side-band records.
 * All targets share them. They stay mapped here, so the worker needs no locked-memory allowance. */
#pragma once

#include "broker/plan.h"

struct ring {
    int fd;
    int cpu;
    bool side_band;
    size_t data_bytes;
    void *mapping;
};

struct rings;
/* Settles for smaller rings where locked memory is short. */
struct rings *rings_new(const struct plan *plan, struct error *err);
void rings_free(struct rings *rings);
DEFINE_OWNED(rings);

/* `cpu_index` is a place in the plan's CPUs. With the back end `bpf`, whose samples go elsewhere,
 * there is only the side-band's ring, and it is given for both. */
const struct ring *rings_get(const struct rings *rings, size_t cpu_index, bool side_band);
