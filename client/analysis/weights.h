/* weights.h: what a sample counts for. Each is weighed by its period. */
#pragma once

#include "profile/profile.h"

struct weights {
    double events_per_sample; /* a sample of this period weighs 1 */
    double ns_per_sample; /* the CPU time that a weight of 1 stands for, or 0 if none is known */
    bool keeps_fractions; /* the file's own weights are not whole, so none is to be rounded */
};

struct weights weights_of(const struct profile *profile);

/* How many samples a series would have, had the rate never been lowered. */
double weights_samples_due(const struct profile *profile, size_t series);

/* Whether a weight is a number of samples, and not one of bytes or some other unit. */
static inline bool weights_count_samples(const struct profile *profile)
{
    return profile->origin == PROFILE_RECORDED ? profile_mode(profile)->kind == MODE_CPU
                                               : g_str_equal(profile->series->unit, "samples");
}

/* The weight of all the profile's samples. */
double weights_total(struct weights weights, const struct profile *profile);

/* The variance of the total, by chance alone, for each unit of it. Heavy samples raise it. */
double weights_noise(struct weights weights, const struct profile *profile);

static inline double weights_apply(struct weights weights, const struct profile_sample *sample)
{
    return (double)sample->period / weights.events_per_sample;
}

/* Rounds each of a series of weights, carrying the remainder on so that their sum stays right.
 * `carry` starts at 0. */
long long weights_round(double weight, double *carry);
