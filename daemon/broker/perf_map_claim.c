#include "broker/perf_map_claim.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "broker/procfs.h"

enum {
    /* Both times are rounded down to a tick. */
    SLACK_MS = 20,
};

bool perf_map_claim_of(int proc_fd, int root_fd, struct perf_map_claim *claim)
{
    struct task_status status;
    struct stat root;
    if (!procfs_status(proc_fd, &status) || fstat(root_fd, &root) < 0)
        return false;
    OWNED_FD leader_fd = procfs_open(status.pid);
    struct task_stat leader;
    if (!procfs_stat(leader_fd, &leader))
        return false;
    uint64_t started_ns = leader.start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    uint64_t age_ns = clock_since(started_ns, clock_read_ns(CLOCK_BOOTTIME));
    *claim = (struct perf_map_claim){
        .user = status.fs_uid,
        .root_user = root.st_uid,
        .started_unix_ns = clock_since(age_ns, clock_read_ns(CLOCK_REALTIME)),
    };
    snprintf(claim->path, sizeof claim->path, "/tmp/perf-%d.map", status.inner_pid);
    return true;
}

bool perf_map_claim_holds(const struct perf_map_claim *claim, int fd, struct error *err)
{
    struct stat file;
    if (fstat(fd, &file) < 0 || (file.st_uid != claim->user && file.st_uid != claim->root_user))
        return error_set(err, ERROR_DENIED, 0, "remove it, or have the process itself write it",
                         "%s belongs to another user than its process", claim->path);
    uint64_t written_ns = (uint64_t)file.st_mtim.tv_sec * NS_PER_S + (uint64_t)file.st_mtim.tv_nsec;
    return written_ns + SLACK_MS * NS_PER_MS >= claim->started_unix_ns ||
           error_set(err, ERROR_NOT_FOUND, 0, NULL, "%s is older than its process", claim->path);
}
