/* analysis.h: everything that the views and exports read. */
#pragma once

#include "analysis/digest/digest.h"
#include "analysis/event_table.h"
#include "analysis/filter.h"
#include "analysis/highlights.h"
#include "analysis/quality.h"

enum report_view {
    VIEW_TOP,
    VIEW_TREE,
    VIEW_CALLERS,
    VIEW_THREADS,
    VIEW_PROCESSES,
    VIEW_CONTAINERS,
};

struct analysis {
    const struct profile *profile;
    struct weights weights;
    struct function_table *functions;
    GArray *tree;
    GArray *highlights;
    struct event_table *events;
    struct digest *digest; /* empty in the mode `cpu` */
    struct quality quality;
    double total; /* the weight of all samples */
    /* What text, markdown and JSON show. The caller may set these. */
    enum report_view view;
    const struct filter *filter; /* borrowed; its --focus picks the functions of VIEW_CALLERS */
};

/* Borrows the profile, which must hold a recording, and adds the warnings about its quality. */
struct analysis *analysis_new(struct profile *profile);
void analysis_free(struct analysis *analysis);
DEFINE_OWNED(analysis);
