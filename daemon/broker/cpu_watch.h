/* cpu_watch.h: notices CPUs on which a recording has no events. Those of a cgroup or a CPU do not
 * survive that CPU's going offline, and one that comes online later never had any. */
#pragma once

#include "broker/crew.h"

struct cpu_watch;
/* `covered` is an array of int, which is copied. */
struct cpu_watch *cpu_watch_new(GArray *covered);
void cpu_watch_free(struct cpu_watch *watch);

/* Warns, once, if such a CPU is online. */
void cpu_watch_look(struct cpu_watch *watch, struct crew *crew);
