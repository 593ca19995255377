/* plan.h: how a recording samples: which event, how often, and on which CPUs. */
#pragma once

#include "broker/perf.h"
#include "ipc/channel.h"

struct plan {
    const Ipc__Grant *grant;
    GArray *cpus; /* of int */
    struct perf_event_attr sample;
    struct perf_event_attr side_band;
    Pcd__Series *series;
    uint32_t wanted_hz; /* more than the series' frequency, if the kernel's limit is lower */
};

/* Probes for the best event, unless the request names one. */
struct plan *plan_new(const Pcd__RecordRequest *request, const Ipc__Grant *grant,
                      struct error *err);
void plan_free(struct plan *plan);
DEFINE_OWNED(plan);
