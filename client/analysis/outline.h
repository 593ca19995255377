/* outline.h: the call tree as rows to read, from the callers down or from the hot code up. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/filter.h"

/* Below this share of the whole, a branch is not followed. */
#define OUTLINE_LEAST_SHARE 0.005

enum {
    /* Past this many rows, only direct callers are listed. One deep stack of functions that are all
     * focused on would otherwise give the square of its depth. */
    OUTLINE_MOST_ROWS = 100000
};

/* Each row is followed by all below it, and siblings are in order of total. */
struct outline_row {
    const struct function *function;
    uint32_t depth; /* from 0 */
    double total;
    double self;
};

/* Both give an array of struct outline_row. With `is_full`, this one leaves nothing out. */
GArray *outline_top_down(const GArray *tree, const struct function_table *functions, bool is_full);

/* Begins at each function that `filter` focuses on, with its total; or if there is none, at each
 * with time of its own, with that time. With `is_full`, all of these and their direct callers are
 * listed, however small. `filter` may be NULL. `is_capped` tells whether OUTLINE_MOST_ROWS left any
 * out. */
GArray *outline_callers(const GArray *tree, const struct function_table *functions,
                        const struct filter *filter, bool is_full, bool *is_capped);
