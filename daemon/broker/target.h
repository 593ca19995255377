/* target.h: a set of tasks that a request names. */
#pragma once

#include "broker/cgroup.h"
#include "stream/wire.h"

struct target {
    Pcd__Target__Kind kind;
    char *name;
    Pcd__Container *container; /* the one that it is, or is in; or NULL */
    struct cgroup *cgroup;     /* its own, or that container's; or NULL */
    /* For a process or a thread: */
    pid_t task;
    pid_t pid; /* of that task's process */
    int proc_fd;
    bool with_children;
    /* A held process, to be sampled from its exec; or a container in which one is about to run. */
    char *command;
    bool is_newborn; /* a container whose start the engine has yet to report */
};

/* These take over the container and the cgroup. */
struct target *target_of_cgroup(struct cgroup *cgroup, const char *name);
struct target *target_of_newborn(Pcd__Container *container, struct cgroup *cgroup);
/* `member_fd` is the /proc folder of any task in it. */
struct target *target_of_container(Pcd__Container *container, int member_fd, struct error *err);
/* Narrows `container`, which is taken over and may be NULL, to one process or thread. */
struct target *target_of_task(struct target *container, Pcd__Target__Kind kind, pid_t task,
                              bool with_children, struct error *err);
void target_free(struct target *target);
DEFINE_OWNED(target);

static inline bool target_is_cgroup(const struct target *target)
{
    return !target->task;
}

/* The /proc folder of a task that is known to belong, or to share a thread target's code; or -1
 * with errno set. An orphan of a process target cannot be shown to. Events can be opened only by a
 * task's number: if this folder still answers afterwards, that number has meant no one else
 * meanwhile. */
int target_open_task(const struct target *target, pid_t tid);
/* Whether this process belongs and its parent does not, as after `docker exec`. */
bool target_was_entered_by(const struct target *target, int proc_fd);
/* Whether sampling `outer` already samples all of `inner`. */
bool target_covers(const struct target *outer, const struct target *inner);
/* An array of pid_t. For a thread it holds its process. */
GArray *target_processes(const struct target *target);
/* The same of a cgroup's process and those of its descendants that are in the cgroup too. */
GArray *target_family(const struct target *target, pid_t pid);
/* For a process or a thread: whether that very task is still running. */
bool target_is_alive(const struct target *target);
/* Always yields false. */
bool target_not_found(Pcd__Target__Kind kind, pid_t task, struct error *err);
