/* filter.h: picks some of a profile's samples. A sample must pass every kind of condition, and any
 * one condition of each kind. */
#pragma once

#include "profile/profile.h"

enum filter_kind {
    FILTER_CONTAINER, /* a name, HOST/NAME, or the start of an ID */
    FILTER_PID,
    FILTER_CONTAINER_PID,
    FILTER_TID,
    FILTER_COMM,   /* the name of the thread or of its process */
    FILTER_FOCUS,  /* some function in the stack matches */
    FILTER_IGNORE, /* no function in the stack matches */
    FILTER_FROM,
    FILTER_TO, /* up to, and not including */
    N_FILTER_KINDS,
};

struct filter;
/* It passes everything. */
struct filter *filter_new(void);
void filter_free(struct filter *filter);
DEFINE_OWNED(filter);

/* Takes a copy of the value, which is as the user typed it. */
bool filter_add(struct filter *filter, enum filter_kind kind, const char *value, struct error *err);
bool filter_is_empty(const struct filter *filter);

/* Gives a snapshot (see profile_snapshot) of the samples that pass. Where the filter leaves none of
 * a profile that has some, it says which condition is to blame and what the profile has, and gives
 * NULL. */
struct profile *filter_apply_or_explain(const struct filter *filter, const struct profile *profile,
                                        struct error *err);

/* Whether some --focus matches this function. */
bool filter_focuses_on(const struct filter *filter, const char *name, bool is_kernel);
