/* perf_map_claim.h: which file is a process's perf map. Its name is only a PID in a folder that
 * anyone can write to, so it may be another user's forgery, or be left from an earlier process. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/owned.h"

struct perf_map_claim {
    char path[32]; /* under the process's root */
    uid_t user;
    uid_t root_user; /* root, as its container counts users */
    uint64_t started_unix_ns;
};

bool perf_map_claim_of(int proc_fd, int root_fd, struct perf_map_claim *claim);
/* A file that is only out of date gives ERROR_NOT_FOUND. */
bool perf_map_claim_holds(const struct perf_map_claim *claim, int fd, struct error *err);
