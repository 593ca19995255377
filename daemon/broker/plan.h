/* plan.h: how a recording samples: which events, how often, and on which CPUs. */
#pragma once

#include "broker/bpf/live_sampler.h"
#include "broker/perf.h"
#include "ipc/channel.h"

enum {
    PLAN_MAX_SERIES = 8
};

struct plan {
    const Ipc__Grant *grant;
    const struct mode *mode;
    GArray *cpus; /* of int */
    struct perf_event_attr side_band;
    /* One of each for each event: */
    size_t n_series;
    struct perf_event_attr sample[PLAN_MAX_SERIES];
    Pcd__Series *series[PLAN_MAX_SERIES];
    uint32_t wanted_hz;        /* more than the series' frequency, if the kernel's limit is lower */
    struct live_sampler *live; /* NULL with the back end `copy` */
    struct error *why_not_bpf; /* NULL unless it was wanted, and could not be had */
};

/* Probes for the best event, unless the request names some. */
struct plan *plan_new(const Pcd__RecordRequest *request, const Ipc__Grant *grant,
                      struct error *err);
void plan_free(struct plan *plan);
DEFINE_OWNED(plan);

/* Moves it to the back end `bpf` unless the request forbids that. It fails only if that cannot be
 * had and the request demands it. */
bool plan_choose_capture(struct plan *plan, const Pcd__RecordRequest *request, struct error *err);

/* On one busy CPU, for all series together. For an event sampled by period it may be a guess. */
uint32_t plan_samples_per_s(const struct plan *plan);
