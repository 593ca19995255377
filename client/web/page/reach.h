/* reach.h: the parts of a profile's tables that its samples refer to. A page holds only those, so
 * that one made of a single container says nothing of the others. */
#pragma once

#include "analysis/analysis.h"

/* Some of a table's entries, in their order. */
struct subset {
    size_t length;
    uint32_t *members; /* their indexes in the table */
    uint32_t *places;  /* for each member, by its index in the table, where it is in `members` */
};

struct reach {
    struct subset stacks; /* the empty one is always first */
    struct subset locations;
    struct subset functions;
    struct subset threads;
    struct subset processes;
};

struct reach *reach_new(const struct analysis *analysis);
void reach_free(struct reach *reach);
DEFINE_OWNED(reach);
