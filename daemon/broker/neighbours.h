/* neighbours.h: names the cgroups that held a CPU while a target waited for it, as far as the
 * caller may know of them. */
#pragma once

#include "broker/brief.h"

struct neighbours;

/* Borrows the brief, and reads nothing yet. */
struct neighbours *neighbours_new(const struct brief *brief);
void neighbours_free(struct neighbours *neighbours);

/* For g_free. `id` is that of a cgroup in the v2 hierarchy. */
char *neighbours_name(struct neighbours *neighbours, uint64_t id);
