/* timers.h: sampling events that are tied to CPUs and shared by a recording's cgroups. Unlike an
 * event on a cgroup, they are not stopped and started at each context switch. */
#pragma once

#include "broker/rings.h"
#include "broker/target.h"

/* Whether timers on so many CPUs cost less than events on targets that switch so often. */
bool timers_are_cheaper(unsigned n_cpus, uint32_t hz, double switches_per_s);
/* Whether they suit these targets and events. On a large host it watches the targets briefly. */
/* `targets` is NULL where they will come and go for days, so that a look now would say nothing. */
bool timers_suit(const struct plan *plan, const GPtrArray *targets);

struct timers;
/* Borrows both. The plan has a live sampler. */
struct timers *timers_new(const struct plan *plan, const struct rings *rings);
void timers_free(struct timers *timers);

/* Starts timers on the CPUs that this cgroup may use and that have none yet. */
bool timers_cover(struct timers *timers, const struct cgroup *cgroup, struct error *err);
