/* counter_set.h: counts one target, and puts its readings in the stream. */
#pragma once

#include "broker/rig.h"
#include "broker/target.h"

struct counter_set;
/* Opens cgroup events where it can, else events on each thread. Borrows the target and the rig. */
struct counter_set *counter_set_new(const struct target *target, uint32_t id, const struct rig *rig,
                                    struct error *err);
void counter_set_free(struct counter_set *set);
DEFINE_OWNED(counter_set);

bool counter_set_is_per_thread(const struct counter_set *set);
void counter_set_arm(struct counter_set *set);
/* For a command in a container: this is its process. */
void counter_set_adopt(struct counter_set *set, pid_t pid);
/* Sends what has been counted since the last time. */
void counter_set_report(struct counter_set *set);
/* Stops counting, and sends the rest. */
void counter_set_stop(struct counter_set *set);

/* For a process or a thread: whether it and all its heirs have exited. */
bool counter_set_is_spent(struct counter_set *set);
