/* json.c: a profile for programs. docs/formats.md describes the keys. */
#include <math.h>

#include "base/clock.h"
#include "export/format.h"
#include "export/json_parts.h"
#include "terminal/wording.h"

static json_t *container_of(const struct profile *profile, const struct profile_target *target)
{
    const struct profile_container *container = &target->container;
    /* Only the engine reports exit codes, and only those of containers. */
    bool has_ended = target->has_ended &&
                     (target->kind == PCD__TARGET__KIND__CONTAINER ||
                      (target->kind != PCD__TARGET__KIND__COMMAND && target->has_exit_code));
    return json_pack("{ss ss ss so so so so si}", "host", target->host, "name", container->name,
                     "id", container->id, "image", json_text_or_null(container->image), "image_id",
                     json_text_or_null(container->image_id), "cpu", json_parts_cpu(target), "end",
                     json_parts_end(profile, target, has_ended), "restarts",
                     (int)target->n_restarts);
}

static json_t *containers_of(const struct profile *profile)
{
    json_t *list = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        if (target->container.id && g_hash_table_add(seen, (char *)target->container.id))
            json_array_append_new(list, container_of(profile, target));
    }
    return list;
}

static json_t *functions_of(const struct analysis *analysis)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) ranked = highlights_rank(analysis->functions);
    for (guint i = 0; i < ranked->len; i++) {
        const struct function *function = ranked->pdata[i];
        json_array_append_new(
            list, json_pack("{ss ss so sI sI sb so}", "name", function->name, "module",
                            function->module->path, "file", json_text_or_null(function->file),
                            "self", llround(function->self), "total", llround(function->total),
                            "named", function->is_named, "build_id",
                            json_text_or_null(function->module->build_id)));
    }
    return list;
}

static json_t *processes_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    g_autofree double *totals = g_new0(double, profile->processes->len + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        totals[profile_thread(profile, sample->thread)->process] +=
            weights_apply(analysis->weights, sample);
    }
    json_t *list = json_array();
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process(profile, i);
        const struct profile_target *target = process->stint->target;
        json_array_append_new(
            list, json_pack("{ss ss? ss? so so ss sI}", "host", target->host, "container",
                            target->container.name, "container_id", target->container.id, "pid",
                            json_id_or_null(process->pid), "container_pid",
                            json_id_or_null(
                                target->container.id || !process->pid ? process->container_pid : 0),
                            "name", process->name, "total", llround(totals[i])));
    }
    return list;
}

static json_t *series_of(const struct analysis *analysis)
{
    json_t *list = json_array();
    for (size_t i = 0; i < profile_n_series(analysis->profile); i++) {
        struct profile_series series = profile_series(analysis->profile, i);
        const Pcd__Series *facts = series.facts;
        double n_events = analysis->events->all[i].n_events;
        double total = facts->period ? n_events / (double)facts->period : series.samples->len;
        json_array_append_new(
            list,
            json_pack("{so so sI sf so so so}", "event", json_text_or_null(facts->event), "unit",
                      json_text_or_null(facts->unit), "total", llround(i ? total : analysis->total),
                      "events", n_events, "frequency_hz", json_id_or_null(facts->frequency_hz),
                      "period", json_id_or_null(facts->period), "choice",
                      json_text_or_null(facts->choice)));
    }
    return list;
}

static json_t *events_of(const struct analysis *analysis)
{
    const struct event_table *table = analysis->events;
    json_t *list = json_array();
    for (guint i = 0; i < table->rows->len; i++) {
        const struct event_row *row = table->rows->pdata[i];
        json_t *events = json_object();
        for (size_t j = 0; j < table->n_series; j++)
            json_object_set_new(events, profile_series(analysis->profile, j).facts->event,
                                json_real(row->cells[j].n_events));
        json_t *ratios = json_object();
        for (guint j = 0; j < table->ratios->len; j++)
            json_object_set_new(ratios, g_array_index(table->ratios, struct ratio, j).kind->key,
                                json_real_or_null(event_table_ratio(table, row->cells, j)));
        json_array_append_new(list, json_pack("{ss ss so so}", "name", row->function->name,
                                              "module", row->function->module->path, "events",
                                              events, "metrics", ratios));
    }
    return list;
}

static json_t *quality_of(const struct quality *quality)
{
    return json_pack("{so so so sI}", "cpu_coverage", json_real_or_null(quality->cpu_coverage),
                     "complete_stacks", json_real_or_null(quality->complete_stacks), "named_frames",
                     json_real_or_null(quality->named_frames), "no_user_stack",
                     (json_int_t)quality->no_user_stack);
}

static json_t *notes_of(const struct profile *profile)
{
    json_t *list = json_array();
    for (guint i = 0; i < profile->notes->len; i++)
        json_array_append_new(list, json_string(profile->notes->pdata[i]));
    return list;
}

void json_write(const struct analysis *analysis, GString *out)
{
    const struct profile *profile = analysis->profile;
    uint64_t n_lost = profile->lost + profile->dropped;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"format_version", json_integer(JSON_FORMAT_VERSION)},
        {"start_time", json_string(word_time(profile->start_unix_ns, "%Y-%m-%dT%H:%M:%SZ").text)},
        {"duration_s", json_real(clock_seconds(profile->duration_ns))},
        {"mode", json_text_or_null(profile->series->mode)},
        {"event", json_text_or_null(profile->series->event)},
        {"capture", json_text_or_null(profile->capture)},
        {"unit", json_text_or_null(profile->series->unit)},
        {"samples", json_integer(profile->samples->len)},
        {"lost", json_integer((json_int_t)n_lost)},
        {"total", json_integer(llround(analysis->total))},
        {"series", series_of(analysis)},
        {"quality", quality_of(&analysis->quality)},
        {"containers", containers_of(profile)},
        {"targets", json_parts_targets(profile)},
        {"functions", functions_of(analysis)},
        {"function_events", events_of(analysis)},
        {"processes", processes_of(analysis)},
        {"notes", notes_of(profile)},
        {"warnings", json_parts_warnings(profile)},
    };
    json_t *document = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(document, members[i].key, members[i].value);
    json_append(document, JSON_INDENT(2), out);
}
