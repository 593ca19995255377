#include "export/json_parts.h"

#include <math.h>

#include "base/clock.h"

static json_t *ratio(uint64_t part, uint64_t whole)
{
    return json_real_or_null(whole ? (double)part / (double)whole : NAN);
}

json_t *json_parts_end(const struct profile *profile, const struct profile_target *target,
                       bool has_ended)
{
    bool is_unknown = profile->is_cut || profile->origin != PROFILE_RECORDED;
    const char *reason = has_ended ? "exited" : is_unknown ? "unknown" : "running";
    return json_pack("{ss so sb}", "reason", reason, "exit_code",
                     has_ended && target->has_exit_code ? json_integer(target->exit_code)
                                                        : json_null(),
                     "oom_killed", target->oom_killed);
}

json_t *json_parts_cpu(const struct profile_target *target)
{
    bool has_quota = target->quota_cpus > 0;
    json_t *throttled = target->periods || !target->cgroup_measured_ns
                            ? ratio(target->throttled_periods, target->periods)
                            : json_real(0);
    return json_pack("{so so so}", "used", ratio(target->cgroup_cpu_ns, target->cgroup_measured_ns),
                     "quota", json_real_or_null(has_quota ? target->quota_cpus : NAN), "throttled",
                     throttled);
}

json_t *json_parts_targets(const struct profile *profile)
{
    static const char *const kinds[] = {"container", "cgroup", "process", "thread", "command"};
    json_t *list = json_array();
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        json_array_append_new(
            list, json_pack("{ss ss? ss ss? sb so sf so}", "host", target->host, "kind",
                            (size_t)target->kind < COUNT_OF(kinds) ? kinds[target->kind] : NULL,
                            "name", target->name, "container_id", target->container.id,
                            "per_thread", target->per_thread, "cpu_used",
                            ratio(target->charged_ns, target->measured_ns), "cpu_time_s",
                            clock_seconds(target->charged_ns), "end",
                            json_parts_end(profile, target, target->has_ended)));
    }
    return list;
}

json_t *json_parts_process(const struct profile_process *process)
{
    const struct profile_target *target = process->stint->target;
    return json_pack("{so ss? so so so so}", "host", json_text_or_null(target->host), "container",
                     target->container.name, "container_id",
                     json_text_or_null(target->container.id), "pid", json_id_or_null(process->pid),
                     "container_pid", json_id_or_null(profile_container_pid(process)), "name",
                     json_text_or_null(process->name));
}

json_t *json_parts_weight(struct weights weights, double weight)
{
    return weights.keeps_fractions ? json_real(weight) : json_integer(llround(weight));
}

json_t *json_parts_warnings(const struct profile *profile)
{
    json_t *list = json_array();
    for (guint i = 0; i < profile->warnings->len; i++) {
        const struct profile_warning *warning = profile_warning(profile, i);
        json_array_append_new(list, json_pack("{ss ss so}", "code", warning->code, "message",
                                              warning->message, "hint",
                                              json_text_or_null(warning->hint)));
    }
    return list;
}
