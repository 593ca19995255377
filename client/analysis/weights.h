/* weights.h: what a sample counts for. Each is weighed by its period. */
#pragma once

#include "profile/profile.h"

struct weights {
    double events_per_sample; /* a sample of this period weighs 1 */
    double ns_per_sample; /* the CPU time that a weight of 1 stands for, or 0 if none is known */
};

struct weights weights_of(const struct profile *profile);

static inline double weights_apply(struct weights weights, const struct profile_sample *sample)
{
    return (double)sample->period / weights.events_per_sample;
}

/* Rounds each of a series of weights, carrying the remainder on so that their sum stays right.
 * `carry` starts at 0. */
long long weights_round(double weight, double *carry);
