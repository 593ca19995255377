/* launch.h: a command that is started with the caller's rights, and held until it is released. */
#pragma once

#include "agent/task_handle.h"
#include "stream/wire.h"

enum {
    LAUNCH_CANNOT_RUN = 126,
    LAUNCH_NOT_FOUND = 127,
};

struct launch;
/* `stdio` is three borrowed descriptors for the command, or NULL for our own. */
struct launch *launch_new(const Pcd__Command *command, const int *stdio, struct error *err);
/* A command that was never released does not run. */
void launch_free(struct launch *launch);

/* The held process. Borrowed. */
const struct task_handle *launch_task(const struct launch *launch);
bool launch_has_exited(const struct launch *launch);

/* Runs it here if `container_id` is NULL. Otherwise runs it in that container, sets `pid` to its
 * PID, and has the held process stand in for it. On failure the held process exits with 126 or 127.
 */
bool launch_release(struct launch *launch, const char *container_id, uint32_t *pid,
                    struct error *err);

void launch_signal(const struct launch *launch, int number);
/* Waits for it. */
Pcd__CommandExit launch_reap(struct launch *launch);
