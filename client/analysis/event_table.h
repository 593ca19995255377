/* event_table.h: how many of each of a profile's events fell in each function itself. */
#pragma once

#include "analysis/function_table.h"
#include "analysis/ratios.h"

struct event_cell {
    double n_events; /* the sum of the samples' periods */
    uint64_t n_samples;
};

struct event_row {
    const struct function *function;
    double greatest_share;     /* of any series */
    struct event_cell cells[]; /* one for each series */
};

struct event_table {
    size_t n_series;
    struct event_cell *all;
    GPtrArray *rows; /* by greatest share; none unless there are several series */
    GArray *ratios;  /* of struct ratio */
};

struct event_table *event_table_new(const struct profile *profile,
                                    const struct function_table *functions);
void event_table_free(struct event_table *table);

/* NAN where the samples are too few to tell. */
double event_table_ratio(const struct event_table *table, const struct event_cell *cells,
                         size_t index);
