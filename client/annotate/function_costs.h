/* function_costs.h: what one function costs, by line and by sampled place. Costs are weights. */
#pragma once

#include "analysis/analysis.h"

struct cost {
    double self;     /* the function's own code was running */
    double inlined;  /* code that was inlined into it was */
    double total;    /* with all that it called. Recursion counts once. */
    unsigned n_open; /* for function_costs.c */
};

struct callee_cost {
    const struct function *function;
    bool is_inlined;
    struct cost cost; /* only its total */
};

struct line_cost {
    const char *file; /* empty, and the line 0, where they are unknown */
    uint32_t line;
    uint32_t start_line;
    struct cost cost;
    GPtrArray *callees; /* of struct callee_cost, the dearest first */
};

/* A location of the profile. A function may have many for one address. */
struct place_cost {
    uint32_t location;
    struct line_cost *line;
    const struct function *holder; /* whose code it is in: another, if the function was inlined */
    const struct function *callee; /* the one that it called most often from one stack, or NULL */
    double callee_weight;
    bool was_running; /* and so it is the start of an instruction */
    struct cost cost;
};

struct function_costs {
    const struct function *function;
    struct cost cost;
    GPtrArray *lines;  /* the dearest first; none is without cost */
    GPtrArray *places; /* none is without cost */
};

/* Borrows the analysis. `function` is an index in its table. */
struct function_costs *function_costs_new(const struct analysis *analysis, uint32_t function);
void function_costs_free(struct function_costs *costs);

static inline void cost_add(struct cost *sum, const struct cost *more)
{
    sum->self += more->self;
    sum->inlined += more->inlined;
    sum->total += more->total;
}
