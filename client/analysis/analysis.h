/* analysis.h: everything that the views and exports read. */
#pragma once

#include "analysis/event_table.h"
#include "analysis/highlights.h"
#include "analysis/quality.h"

struct analysis {
    const struct profile *profile;
    struct weights weights;
    struct function_table *functions;
    GArray *tree;
    GArray *highlights;
    struct event_table *events;
    struct quality quality;
    double total; /* the weight of all samples */
};

/* Borrows the profile, which must hold a recording, and adds the warnings about its quality. */
struct analysis *analysis_new(struct profile *profile);
void analysis_free(struct analysis *analysis);
DEFINE_OWNED(analysis);
