/* ambush.h: counts a command that the engine is about to start in a container, from its exec.
 * Nothing can hold that process, and its PID is known only once it runs. But the runtime prepares
 * it inside the cgroup, so each process that enters is given events that an exec would enable. */
#pragma once

#include "broker/counting/brood.h"
#include "broker/target.h"

struct ambush;
/* Borrows the target. Those who are in it now are not the command. */
struct ambush *ambush_new(const struct target *target, const struct brood_terms *terms);
void ambush_free(struct ambush *ambush);

/* To be called every millisecond. */
void ambush_look(struct ambush *ambush);
/* Gives the command's brood, enabled, or NULL if it was never seen. Sets `was_late` if it had
 * called exec by the time that it was. */
struct brood *ambush_take(struct ambush *ambush, pid_t pid, bool *was_late);
