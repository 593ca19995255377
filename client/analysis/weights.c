#include "analysis/weights.h"

#include <math.h>

#include "base/clock.h"

struct weights weights_of(const struct profile *profile)
{
    const Pcd__Series *series = profile->series;
    profile = profile_whole(profile); /* so that its filtered parts add up to it */
    struct weights weights = {.events_per_sample = (double)series->period};
    if (!series->period) {
        /* The kernel varies the period to keep the frequency, so the mean one is the unit. */
        double sum = 0;
        for (guint i = 0; i < profile->samples->len; i++)
            sum += (double)profile_sample(profile, i)->period;
        weights.events_per_sample = profile->samples->len ? sum / profile->samples->len : 1;
    }
    if (series->period_is_time)
        weights.ns_per_sample = weights.events_per_sample;
    else if (series->follows_cpu && !series->period && profile->n_paced)
        weights.ns_per_sample = profile->paced_s * (double)NS_PER_S / (double)profile->n_paced;
    else if (series->follows_cpu && series->frequency_hz)
        weights.ns_per_sample = (double)NS_PER_S / series->frequency_hz;
    return weights;
}

long long weights_round(double weight, double *carry)
{
    long long whole = weight > 0 ? MAX(llround(weight + *carry), 0) : 0;
    *carry += weight - (double)whole;
    return whole;
}
