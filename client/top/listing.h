/* listing.h: the rows that top shows: every function, or the callers of a chain of them. */
#pragma once

#include "analysis/analysis.h"

/* A function as it is known from one refresh to the next. */
struct mark {
    enum function_kind kind;
    char *name;
    char *module;
};

struct mark *mark_new(const struct function *function);
void mark_free(struct mark *mark);
bool mark_matches(const struct mark *mark, const struct function *function);

enum order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    N_ORDERS,
};

/* For a caller, the weights are those of the chain's first function when called this way. */
struct listing_row {
    const struct function *function;
    double self;
    double total;
};

/* `chain` holds marks, each a caller of the one before. Gives an array of struct listing_row. */
GArray *listing_new(const struct analysis *analysis, const GPtrArray *chain);
void listing_sort(GArray *listing, enum order order);
