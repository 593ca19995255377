/* tracer.h: the BPF programs that keep a table of the targets' threads, and follow them on and off
 * the CPUs. */
#pragma once

#include "broker/bpf/live_sampler.h"
#include "broker/target.h"

struct tracer;

/* Borrows the sampler. The scheduler is hooked from now on, if the mode follows waits. */
struct tracer *tracer_new(const struct live_sampler *sampler, const struct mode *mode,
                          struct error *err);
void tracer_free(struct tracer *tracer);
DEFINE_OWNED(tracer);

/* Gives a program that is not yet loaded all that the tracer's own share. */
void tracer_share(const struct tracer *tracer, struct bpf_object *other);

void tracer_add(struct tracer *tracer, const struct target *target, uint32_t id);
/* For a cgroup that BPF has no ID for: adds the processes that have come from outside. */
void tracer_keep_up(struct tracer *tracer, const struct target *target, uint32_t id);
void tracer_remove(struct tracer *tracer, const struct target *target);

/* A new descriptor, whose reading has each thread reported in the rings; or -1, with errno set. */
int tracer_open_look(struct tracer *tracer);

/* Unhooks the scheduler, and gives the time up to which it was followed. */
uint64_t tracer_stop(struct tracer *tracer);
