/* container_exec.h: a command in a container, through the caller's own access to the engine. It is
 * for a process that does nothing else, and whose standard streams and signals become the
 * command's. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct container_exec;
/* Sets `pid` to the command's, as the engine sees it. */
struct container_exec *container_exec_start(const char *container_id, char *const *argv,
                                            const char *workdir, uint32_t *pid, struct error *err);
/* Passes input, output and signals along until it has ended, and gives its exit status. */
int container_exec_follow(struct container_exec *exec);
