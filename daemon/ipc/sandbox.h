/* sandbox.h: gives up, for good, what a process does not need. Call before starting threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* No capabilities and no way to regain any, as user pcd, else nobody, else the caller. */
bool sandbox_drop_privileges(struct error *err);

/* The user that it would become. */
uid_t sandbox_user(void);

/* What a sandboxed process may do besides. */
enum sandbox_leave {
    SANDBOX_NOTHING = 0,
    SANDBOX_READS_FILES = 1,
    SANDBOX_KEEPS_FILES = 2, /* makes, renames and removes them; and makes socket pairs */
    SANDBOX_ACCEPTS = 4,     /* on a socket that already listens */
};

/* sandbox_drop_privileges, with resource limits and a seccomp filter: from here on the process can
 * compute, and use the descriptors that it is handed, but cannot open, connect, run or signal
 * anything. `limits` is "BYTES FILES". */
bool sandbox_enter(const char *limits, unsigned leave, struct error *err);
/* For g_free. */
char *sandbox_limits(uint64_t memory_bytes, uint64_t n_files);
size_t sandbox_memory_bytes(const char *limits);
