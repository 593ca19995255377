/* scope.h: what a caller may see. Whatever lies outside it is made to look as if it did not exist.
 */
#pragma once

#include "broker/cgroup.h"
#include "engine/engine.h"
#include "ipc/channel.h"

struct scope;
/* Borrows the grant. `peer_pidfd` may be -1. Fails on the self socket for a caller in no container.
 */
struct scope *scope_new(const Ipc__Grant *grant, int peer_pidfd, const char *engine_addresses,
                        struct error *err);
void scope_free(struct scope *scope);
DEFINE_OWNED(scope);

/* Whether it reaches beyond containers, to the host's processes and cgroups. */
bool scope_is_everything(const struct scope *scope);
/* On the self socket, the host's PIDs are neither taken nor shown. */
bool scope_hides_pids(const struct scope *scope);
bool scope_holds(const struct scope *scope, const Pcd__Container *container);

/* The caller's folder in /proc, borrowed, or -1 if it is not on this machine. */
int scope_caller(const struct scope *scope);

/* An engine that shows only this scope, which must outlive it. */
struct engine *scope_engine(const struct scope *scope, const char *addresses, struct error *err);
