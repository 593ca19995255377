/* event_set.h: the perf events that sample one target. They start disabled. */
#pragma once

#include "broker/rig.h"
#include "broker/target.h"

struct event_set;
/* Uses the rig's timers where it can, else opens cgroup events, else events on each thread. Borrows
 * the target and the rig. */
struct event_set *event_set_new(const struct target *target, uint32_t id, const struct rig *rig,
                                struct error *err);
void event_set_free(struct event_set *set);
DEFINE_OWNED(event_set);

bool event_set_is_per_thread(const struct event_set *set);
/* Why a cgroup is sampled thread by thread, or NULL. */
const char *event_set_fallback_reason(const struct event_set *set);

/* For such a cgroup: opens events on the processes that came from outside, as by `docker exec`,
 * and so inherited none. With timers: covers the CPUs that it has been given since. */
bool event_set_keep_up(struct event_set *set, struct error *err);

/* The kernel takes a thread's events away when it runs a set-user-ID program. This opens new ones
 * on such a process, and on what it has started since. One that is exiting gets none. */
bool event_set_rejoin(struct event_set *set, pid_t pid, struct error *err);

/* The IDs of the events that are not yet enabled, as an array of uint64_t. */
const GArray *event_set_new_ids(const struct event_set *set);
/* The series of each of those, as an array of uint32_t. */
const GArray *event_set_new_series(const struct event_set *set);
void event_set_enable(struct event_set *set);
void event_set_disable(struct event_set *set);

/* The samples that found their ring full, or 0 where the kernel does not say. */
uint64_t event_set_n_lost(const struct event_set *set);

/* For events on threads: how long those threads and their heirs have been on a CPU, */
uint64_t event_set_running_ns(const struct event_set *set);
/* and whether they have all exited. */
bool event_set_is_spent(struct event_set *set);
