/* selection.h: turns a request's selectors into targets. */
#pragma once

#include "broker/brief.h"
#include "broker/target.h"

struct selection;
struct selection *selection_new(const struct brief *brief);
void selection_free(struct selection *selection);

/* An array that owns the targets that exist now. None of them covers another. Under
 * --wait it is empty. */
GPtrArray *selection_resolve(struct selection *selection, struct error *err);

/* Why each matching container that is not among them is missing, as struct error. */
const GPtrArray *selection_misses(const struct selection *selection);

/* The engine, subscribed to its events, if resolving made use of one. */
struct engine *selection_engine(const struct selection *selection);

/* Whether containers that start later may be selected, besides those named and restarted. */
bool selection_is_open(const struct selection *selection);

/* Whether the recording goes on when none of its targets is left. */
bool selection_outlasts_targets(const struct selection *selection);

/* Whether a named container that has ended may start again. */
enum comeback {
    COMEBACK_NONE,
    COMEBACK_POSSIBLE,
    COMEBACK_DUE, /* by its restart policy */
};
enum comeback selection_comeback(struct selection *selection);

/* Whether any container that starts later could be selected. */
bool selection_may_admit(const struct selection *selection);
/* An array that owns the containers that would be if they started: that of this ID, or with NULL
 * all of them. */
GPtrArray *selection_list_wanted(struct selection *selection, const char *id);

/* Sets `target` to the container that has just started, or to NULL if it is not selected. */
bool selection_admit(struct selection *selection, const char *id, struct target **target,
                     struct error *err);
