/* footing.h: puts runs of different rates, lengths and amounts of work on one scale. */
#pragma once

#include "diff/comparison.h"

struct footing {
    double scale;   /* the cost of a weight of 1 */
    double quantum; /* the cost of one sample */
};

/* Gives one for each of the `n` runs, of which the base's come first. Takes the comparison's
 * `n_runs`, and fills in its unit, its basis and the rest of its sides. */
bool footing_find(const struct run *runs, size_t n, struct comparison *comparison,
                  struct footing *footings, struct error *err);

/* Whether a run covers a job to its end, and not a span of time. It may be a guess. */
bool footing_is_whole_job(const struct profile *profile);
/* Whether its weights are known to be numbers of samples. */
bool footing_counts_samples(const struct analysis *analysis);
