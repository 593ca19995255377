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

/* An event such as page faults says nothing of time, so it shares out what the target was charged.
 */
static double cpus_used(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double used_ns = analysis->total * analysis->weights.ns_per_sample;
    for (guint i = 0; analysis->weights.ns_per_sample <= 0 && i < profile->targets->len; i++)
        used_ns += (double)((const struct profile_target *)profile->targets->pdata[i])->charged_ns;
    return used_ns / (double)profile->duration_ns;
}

/* The share of the time for which its busiest thread may have waited for a CPU. A cgroup's figure
 * is of the time for which any task did, and a process's is the sum over its threads. */
static double time_waiting(const struct profile_target *target, double busiest_share)
{
    bool is_sum = target->kind == PCD__TARGET__KIND__PROCESS;
    return target->measured_ns ? (double)target->waited_ns / (double)target->measured_ns *
                                     (is_sum ? busiest_share : 1)
                               : 0;
}

double headroom_used(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double cpus = cpus_used(analysis);
    if (profile->origin != PROFILE_RECORDED) /* it may have had one CPU only */
        return fmin(cpus, 1);
    /* A cpuset is not recorded, but shows as a whole number of CPUs. */
    if (cpus > 0.5 && cpus > 0.95 * round(cpus) && cpus < 1.01 * round(cpus))
        return 1;

    double busiest_share = analysis->total > 0 ? busiest_thread(analysis) / analysis->total : 0;
    double used = 0;
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        if (profile_target_is_throttled(target))
            return 1;
        used = fmax(used, cpus * busiest_share + time_waiting(target, busiest_share));
        if (target->quota_cpus > 0 && target->cgroup_measured_ns)
            used = fmax(used, (double)target->cgroup_cpu_ns / (double)target->cgroup_measured_ns /
                                  target->quota_cpus);
    }
    return fmin(used, 1);
}
