/* quality.h: how far a profile can be trusted. */
#pragma once

#include "analysis/call_tree.h"

/* Shares run from 0 to 1, and are NAN where there is nothing to take a share of. */
struct quality {
    double cpu_coverage;
    double complete_stacks; /* of the samples that have a user stack */
    double named_frames;
    uint64_t no_user_stack; /* samples */
    double sampled_ns;      /* over the time for which charged_ns is known */
    double charged_ns;
};

/* Also adds a warning to the profile for each way in which it falls short. */
struct quality quality_assess(struct profile *profile, struct weights weights, const GArray *tree,
                              const struct function_table *functions);
