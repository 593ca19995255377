/* noise.h: how likely it is that chance alone made two sides' costs differ as they do. */
#pragma once

#include "diff/comparison.h"

/* One quantity in each run of a side. */
struct observations {
    const double *costs;
    const double *quanta; /* what one sample adds to the cost */
    size_t n_runs;
};

struct difference {
    double means[N_SIDES];
    double error;   /* the standard error of their difference */
    double freedom; /* its degrees of freedom; 0 if only sampling noise is known */
    double chance;  /* two-sided */
};

/* The difference must stand out both from sampling noise and from the spread between runs. */
struct difference noise_test(const struct observations sides[N_SIDES]);
/* About the least difference whose chance would be below this one. */
double noise_margin(const struct difference *difference, double chance);
/* The logarithm of how likely the difference is, against none at all, if nothing changed. */
double noise_log_likelihood(const struct difference *difference);
