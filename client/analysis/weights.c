#include "analysis/weights.h"

#include <math.h>

#include "base/clock.h"

double weights_samples_due(const struct profile *profile, size_t series)
{
    /* The daemon thins all series alike, and counts them together. */
    const struct profile *whole = profile_whole(profile);
    double n_kept = 0;
    for (size_t i = 0; i < profile_n_series(whole); i++)
        n_kept += profile_series(whole, i).samples->len;
    return profile_series(profile, series).samples->len *
           (1 + (double)whole->thinned / MAX(n_kept, 1));
}

struct weights weights_of(const struct profile *profile)
{
    const Pcd__Series *series = profile->series;
    profile = profile_whole(profile); /* so that its filtered parts add up to it */
    struct weights weights = {.events_per_sample = (double)series->period};
    weights.keeps_fractions = profile->origin == PROFILE_FOLDED && series->period > 1;
    if (!series->period) {
        /* The kernel varies the period to keep the frequency, so the mean one is the unit. */
        double sum = 0;
        for (guint i = 0; i < profile->samples->len; i++)
            sum += (double)profile_sample(profile, i)->period;
        weights.events_per_sample =
            profile->samples->len ? sum / weights_samples_due(profile, 0) : 1;
    }
    if (series->period_is_time)
        weights.ns_per_sample = weights.events_per_sample;
    else if (series->follows_cpu && !series->period && profile->n_paced)
        weights.ns_per_sample = profile->paced_s * (double)NS_PER_S / (double)profile->n_paced;
    else if (series->follows_cpu && series->frequency_hz)
        weights.ns_per_sample = (double)NS_PER_S / series->frequency_hz;
    return weights;
}

double weights_total(struct weights weights, const struct profile *profile)
{
    double sum = 0;
    for (guint i = 0; i < profile->samples->len; i++)
        sum += (double)profile_sample(profile, i)->period;
    return sum / weights.events_per_sample;
}

double weights_noise(struct weights weights, const struct profile *profile)
{
    double squares = 0;
    for (guint i = 0; i < profile->samples->len; i++)
        squares += pow(weights_apply(weights, profile_sample(profile, i)), 2);
    return profile->samples->len ? squares / weights_total(weights, profile) : 1;
}

long long weights_round(double weight, double *carry)
{
    long long whole = weight > 0 ? MAX(llround(weight + *carry), 0) : 0;
    *carry += weight - (double)whole;
    return whole;
}
