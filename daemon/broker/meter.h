/* meter.h: reads what a target has been charged, and puts each change in the stream as a Usage. */
#pragma once

#include "broker/event_set.h"

struct meter;
/* Borrows all three. `events` is NULL if the target is not sampled. Reads nothing yet. */
struct meter *meter_new(const struct target *target, uint32_t id, const struct rig *rig,
                        const struct event_set *events);
void meter_free(struct meter *meter);

/* Takes the first reading. Gives the CPU time that the target's cgroup had used by then, or 0. */
uint64_t meter_start(struct meter *meter);
void meter_report(struct meter *meter);
/* The next report looks for a quota, however lately one was looked for. */
void meter_seek_quota(struct meter *meter);
