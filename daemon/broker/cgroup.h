/* cgroup.h: one cgroup with all below it, as each hierarchy sees it. */
#pragma once

#include "base/error.h"
#include "broker/hierarchy.h"

struct cgroup;

/* The cgroup of the container `id`, found from one of its tasks. NULL if that task is not in it. */
struct cgroup *cgroup_of_container(int proc_fd, const char *id);
/* The cgroup that an engine has just made for that container, before any task is in it. NULL until
 * cgroup events can be opened on it, and if another than the engine could have made it. */
struct cgroup *cgroup_of_newborn(const char *path, const char *id);
/* `path` may include the hierarchy's mount point. */
struct cgroup *cgroup_at(const char *path, struct error *err);
struct cgroup *cgroup_of_unit(const char *unit, struct error *err);
void cgroup_free(struct cgroup *cgroup);
DEFINE_OWNED(cgroup);

/* The ID of the innermost container that holds a task, for g_free, or NULL. */
char *cgroup_container_id(int proc_fd);
/* The same from the path of a cgroup. */
char *cgroup_id_in_path(const char *path);

const char *cgroup_path(const struct cgroup *cgroup);
/* Its folder in one hierarchy, borrowed, or -1. */
int cgroup_folder(const struct cgroup *cgroup, enum hierarchy hierarchy);
/* The folder for cgroup events, or -1 if no such event would see exactly its tasks. */
int cgroup_perf_folder(const struct cgroup *cgroup);

/* What BPF calls it, or 0 if its folder in the v2 hierarchy may hold other tasks than it does. */
uint64_t cgroup_v2_id(const struct cgroup *cgroup);

bool cgroup_holds(const struct cgroup *cgroup, int proc_fd);
bool cgroup_contains(const struct cgroup *outer, const struct cgroup *inner);
/* An array of pid_t. */
GArray *cgroup_processes(const struct cgroup *cgroup);
bool cgroup_is_empty(const struct cgroup *cgroup);
bool cgroup_is_removed(const struct cgroup *cgroup);

/* A new descriptor that is readable once the cgroup has emptied or filled, until cgroup_is_empty
 * is asked. -1 where there is no v2 hierarchy. */
int cgroup_watch(const struct cgroup *cgroup);
