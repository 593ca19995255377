#include "web/page/facts.h"

#include <math.h>

#include "base/clock.h"
#include "export/json_parts.h"
#include "export/summary.h"
#include "terminal/wording.h"

static json_t *list_of(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, json_text(texts->pdata[i]));
    return list;
}

static json_t *targets_of(const struct profile *profile)
{
    json_t *list = json_parts_targets(profile);
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        const struct profile_container *container = &target->container;
        g_autofree char *end = summary_describe_end(target);
        json_object_update_new(
            json_array_get(list, i),
            json_pack("{so so so so sb so}", "container", json_text_or_null(container->name),
                      "image", json_text_or_null(container->image), "image_id",
                      json_text_or_null(container->image_id), "cpu", json_parts_cpu(target),
                      "limited", profile_target_is_throttled(target), "ending",
                      json_text_or_null(end)));
        double waited =
            target->measured_ns ? (double)target->waited_ns / (double)target->measured_ns : 0;
        json_object_update_new(json_array_get(list, i),
                               json_pack("{sI so sf}", "host_cpus", (json_int_t)target->host_cpus,
                                         "host_system", json_text_or_null(target->host_system),
                                         "waited", waited));
    }
    return list;
}

json_t *facts_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct quality *quality = &analysis->quality;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"is_recorded", json_boolean(profile->origin == PROFILE_RECORDED)},
        {"filter", json_text_or_null(profile->filter)},
        {"start", profile->start_unix_ns
                      ? json_string(word_time(profile->start_unix_ns, "%Y-%m-%d %H:%M:%SZ").text)
                      : json_null()},
        {"duration_s", json_real(clock_seconds(profile->duration_ns))},
        {"mode", json_text_or_null(profile->series->mode)},
        {"capture", json_text_or_null(profile->capture)},
        {"lost", json_real((double)(profile->lost + profile->dropped))},
        {"cpu_coverage", json_real_or_null(quality->cpu_coverage)},
        {"complete_stacks", json_real_or_null(quality->complete_stacks)},
        {"named_frames", json_real_or_null(quality->named_frames)},
        {"targets", targets_of(profile)},
        {"digest", digest_for_page(analysis->digest)},
        {"notes", list_of(profile->notes)},
        {"warnings", json_parts_warnings(profile)},
    };
    json_t *facts = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(facts, members[i].key, members[i].value);
    return facts;
}
