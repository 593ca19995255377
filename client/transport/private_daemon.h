/* private_daemon.h: a `pcd --stdio` that serves one request with the caller's own rights. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct private_daemon;
/* The caller owns `fd`, its connection. The daemon exits when that is closed, however that comes.
 */
struct private_daemon *private_daemon_new(int *fd, struct error *err);
/* Ends it, if it has not ended. */
void private_daemon_free(struct private_daemon *daemon);
