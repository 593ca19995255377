/* hierarchy.h: the cgroup hierarchies that matter to pcd, and where they are mounted. */
#pragma once

#include "base/owned.h"

/* In the order in which they are trusted to say who belongs to a cgroup. */
enum hierarchy {
    HIERARCHY_PERF_V1,
    HIERARCHY_V2,
    HIERARCHY_SYSTEMD_V1,
    HIERARCHY_CPUACCT_V1,
    HIERARCHY_CPU_V1,
    HIERARCHY_MEMORY_V1,
    HIERARCHY_COUNT,
};

struct hierarchy_mount {
    enum hierarchy hierarchy;
    char *root; /* the cgroup that the mount point shows */
    char *point;
};

/* An array of those, from the text of /proc/PID/mountinfo. */
GArray *hierarchy_parse_mounts(const char *text);

/* A task's path in one hierarchy, from the text of its /proc/PID/cgroup. For g_free, or NULL. */
char *hierarchy_path_in(enum hierarchy hierarchy, const char *text);

/* The one that cgroup events work on. */
enum hierarchy hierarchy_of_perf(void);

/* Opens a cgroup's folder, or gives -1. */
int hierarchy_open(enum hierarchy hierarchy, const char *path);

/* Replaces a cgroup's folder with its parent's, or with -1 at the top of what is mounted. */
void hierarchy_climb(int *folder);

/* Turns a folder such as /sys/fs/cgroup/cpu/web into a hierarchy and a path in it, for g_free.
 * NULL if it is under none of their mount points. */
char *hierarchy_locate(const char *folder, enum hierarchy *hierarchy);

/* What follows `top` in `path`, or NULL if `path` is not `top` or below it. */
const char *path_below(const char *top, const char *path);

/* Whether our own cgroup is one of a kubelet's. */
bool hierarchy_is_in_pod(void);
