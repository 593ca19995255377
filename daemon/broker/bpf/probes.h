/* probes.h: a recording's uprobes. Each is tied to one process and to a descriptor of ours, so that
 * none touches another process of the same file, and none outlives the broker. */
#pragma once

#include "broker/bpf/tracer.h"
#include "ipc/channel.h"

struct probes;

/* Borrows the tracer. */
struct probes *probes_new(const struct tracer *tracer, const struct mode *mode, struct error *err);
/* Removes them all. */
void probes_free(struct probes *probes);
DEFINE_OWNED(probes);

/* The descriptors are borrowed. */
struct probe_order {
    const Ipc__Query *query;
    int proc_fd; /* of the query's process, which belongs to its target */
    int file;
    pid_t only_tid; /* the one thread whose calls count, or 0 */
};

/* Attaches all of the query's probes, or none. */
bool probes_attach(struct probes *probes, const struct probe_order *order, struct error *err);

/* Lets go of those whose processes have gone. */
void probes_sweep(struct probes *probes);

/* To be called many times a second. Gives 0 until they are hit too often for too long. */
double probes_excess_hits_per_s(struct probes *probes);
