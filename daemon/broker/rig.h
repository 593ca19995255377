/* rig.h: what the targets of one recording share. It outlives their attachments. */
#pragma once

#include "broker/bpf/probes.h"
#include "broker/bpf/timers.h"
#include "broker/brief.h"
#include "broker/counting/counter_plan.h"
#include "broker/crew.h"
#include "broker/neighbours.h"
#include "broker/rings.h"

struct rig {
    struct ev_loop *loop;
    const Pcd__RecordRequest *request;
    struct plan *plan;
    struct rings *rings;               /* NULL unless it takes samples */
    struct timers *timers;             /* NULL unless its cgroups share them */
    struct counter_plan *counter_plan; /* NULL unless it counts */
    struct tracer *tracer;             /* NULL unless its mode follows waits or uses probes */
    struct probes *probes;             /* NULL unless it uses them */
    struct neighbours *neighbours;
    struct crew *crew;
    uint64_t origin_ns;
    unsigned n_targets; /* at present */
    bool hides_pids;
    bool hears_engine; /* so an exit code may come */
};

/* Chooses the back end, and makes the rings. `targets` are those that exist now. */
bool rig_prepare_to_sample(struct rig *rig, const GPtrArray *targets, struct error *err);

/* Frees all but the loop and the request. */
void rig_clear(struct rig *rig);

/* Sets the recording's time 0, and hands the worker its rings and the stream. */
void rig_start(struct rig *rig, const struct brief *brief);
