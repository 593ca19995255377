/* vigil.h: awaits containers that are not running, and gives each as a target as soon as its cgroup
 * is made. The engine reports a start only once the container's program is well under way. */
#pragma once

#include <ev.h>

#include "broker/target.h"

/* Takes over the target. */
typedef void vigil_birth_fn(void *context, struct target *target);

struct vigil;
/* It loads nothing until there is something to await. */
struct vigil *vigil_new(struct ev_loop *loop, vigil_birth_fn *on_birth, void *context);
void vigil_free(struct vigil *vigil);

/* Until it is forgotten. Where that cannot be arranged, the engine's report is all there is. */
void vigil_await(struct vigil *vigil, const Pcd__Container *container);
void vigil_forget(struct vigil *vigil, const char *id);
