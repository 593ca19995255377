#include "diff/headroom.h"

#include <math.h>

#include "base/pair_map.h"

/* Each segment lists its threads afresh. */
static double busiest_thread(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    OWNED_PAIR_MAP numbers = {0};
    g_autofree double *weights = g_new0(double, profile->threads->len + 1);
    double most = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        const struct profile_thread *thread = profile_thread(profile, sample->thread);
        uint32_t number = pair_map_get(&numbers, thread->process, thread->tid);
        if (!number) {
            number = sample->thread + 1;
            pair_map_put(&numbers, thread->process, thread->tid, number);
        }
        weights[number] += weights_apply(analysis->weights, sample);
        most = fmax(most, weights[number]);
    }
    return most;
}

double headroom_used(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double cpus_per_weight = analysis->weights.ns_per_sample / (double)profile->duration_ns;
    double cpus = analysis->total * cpus_per_weight;
    if (profile->origin != PROFILE_RECORDED) /* it may have had one CPU only */
        return fmin(cpus, 1);

    double used = busiest_thread(analysis) * cpus_per_weight;
    /* A cpuset is not recorded, but shows as a whole number of CPUs. */
    if (cpus > 0.5 && cpus > 0.95 * round(cpus) && cpus < 1.01 * round(cpus))
        return 1;
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        if (profile_target_is_throttled(target))
            return 1;
        if (target->quota_cpus > 0 && target->cgroup_measured_ns)
            used = fmax(used, (double)target->cgroup_cpu_ns / (double)target->cgroup_measured_ns /
                                  target->quota_cpus);
    }
    return fmin(used, 1);
}
