/* sandbox.h: gives up, for good, what a process does not need. Call before starting threads. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* No capabilities and no way to regain any, as user pcd, else nobody, else the caller. */
bool sandbox_drop_privileges(struct error *err);

/* The same, with resource limits and a seccomp filter: from here on the process can compute, and
 * use the descriptors that it is handed, but cannot open, connect, run or signal anything.
 * `limits` is "BYTES FILES". */
bool sandbox_enter(const char *limits, struct error *err);
size_t sandbox_memory_bytes(const char *limits);
