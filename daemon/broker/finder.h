/* finder.h: finds the one target that a selector names, within the caller's scope. */
#pragma once

#include "broker/brief.h"
#include "broker/target.h"

/* Its owner frees the last two. */
struct finder {
    const struct brief *brief;
    const Pcd__RecordRequest *request;
    struct engine *engine; /* NULL until one is needed */
    GPtrArray *followed;   /* gains the name of each container whose restarts are wanted */
};

struct engine *finder_engine(struct finder *finder, struct error *err);

typedef struct target *finder_fn(struct finder *finder, const Pcd__Selector *selector,
                                 struct error *err);
finder_fn finder_by_cgroup, finder_by_command, finder_by_member, finder_by_name, finder_by_self,
    finder_by_task;

/* Each takes over its argument, which for the second may be NULL. */
struct target *finder_whole_container(Pcd__Container *container, struct error *err);
struct target *finder_apply_no_inherit(const struct finder *finder, struct target *whole,
                                       struct error *err);
