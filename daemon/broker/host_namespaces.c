#include "broker/host_namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "broker/cgroup.h"
#include "broker/procfs.h"

/* In the host's PID namespace, 2 is kthreadd, which never leaves the initial namespaces. */
static void join_initial(const char *path, ino_t initial_namespace, int type)
{
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == initial_namespace)
        setns(fd, type);
}

void host_namespaces_join(void)
{
    join_initial("/proc/2/ns/cgroup", INITIAL_CGROUP_NAMESPACE, CLONE_NEWCGROUP);
    /* A profile should name the machine, and a container is named after its ID or its pod. */
    OWNED_FD self = procfs_open(getpid());
    g_autofree char *container = cgroup_container_id(self);
    if (container)
        join_initial("/proc/2/ns/uts", INITIAL_UTS_NAMESPACE, CLONE_NEWUTS);
}
