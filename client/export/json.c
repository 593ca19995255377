/* json.c: a profile for programs. docs/formats.md describes the keys. */
#include <math.h>

#include "base/clock.h"
#include "export/format.h"
#include "export/json_parts.h"
#include "export/view.h"
#include "terminal/wording.h"

/* Takes over a value that another tool's file does not have. */
static json_t *if_recorded(const struct profile *profile, json_t *value)
{
    if (profile->origin == PROFILE_RECORDED)
        return value;
    json_decref(value);
    return json_null();
}

static json_t *container_of(const struct profile *profile, const struct profile_target *target)
{
    const struct profile_container *container = &target->container;
    /* Only the engine reports exit codes, and only those of containers. */
    bool has_ended = target->has_ended &&
                     (target->kind == PCD__TARGET__KIND__CONTAINER ||
                      (target->kind != PCD__TARGET__KIND__COMMAND && target->has_exit_code));
    return json_pack("{so ss so so so so so so}", "host", json_text_or_null(target->host), "name",
                     container->name, "id", json_text_or_null(container->id), "image",
                     json_text_or_null(container->image), "image_id",
                     json_text_or_null(container->image_id), "cpu", json_parts_cpu(target), "end",
                     json_parts_end(profile, target, has_ended), "restarts",
                     if_recorded(profile, json_integer(target->n_restarts)));
}

static json_t *containers_of(const struct analysis *analysis, const double *process_totals)
{
    const struct profile *profile = analysis->profile;
    g_autoptr(GHashTable) totals = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < profile->processes->len; i++) {
        const char *key =
            profile_container_key(&profile_process(profile, i)->stint->target->container);
        if (!g_hash_table_contains(totals, key))
            g_hash_table_insert(totals, (char *)key, g_new0(double, 1));
        *(double *)g_hash_table_lookup(totals, key) += process_totals[i];
    }
    json_t *list = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->targets->len; i++) {
        const struct profile_target *target = profile->targets->pdata[i];
        const char *key = profile_container_key(&target->container);
        if (!key || !g_hash_table_add(seen, (char *)key))
            continue;
        const double *total = g_hash_table_lookup(totals, key);
        json_t *container = container_of(profile, target);
        json_object_set_new(container, "total",
                            json_parts_weight(analysis->weights, total ? *total : 0));
        json_array_append_new(list, container);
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
            list,
            json_pack("{ss so so so so sb so so}", "name", function->name, "module",
                      json_text_or_null(function->module->path), "file",
                      json_text_or_null(function->file), "self",
                      json_parts_weight(analysis->weights, function->self), "total",
                      json_parts_weight(analysis->weights, function->total), "named",
                      function->is_named, "build_id", json_text_or_null(function->module->build_id),
                      "language", json_text_or_null(function->module->language)));
    }
    return list;
}

static double *add_up_processes(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    double *totals = g_new0(double, profile->processes->len + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        totals[profile_thread(profile, sample->thread)->process] +=
            weights_apply(analysis->weights, sample);
    }
    return totals;
}

static json_t *processes_of(const struct analysis *analysis, const double *totals)
{
    const struct profile *profile = analysis->profile;
    json_t *list = json_array();
    for (guint i = 0; i < profile->processes->len; i++) {
        const struct profile_process *process = profile_process(profile, i);
        if ((profile->filter && totals[i] <= 0) || (!*process->name && !process->pid))
            continue;
        json_t *row = json_parts_process(process);
        json_object_set_new(row, "total", json_parts_weight(analysis->weights, totals[i]));
        json_array_append_new(list, row);
    }
    return list;
}

static json_t *series_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    json_t *list = json_array();
    for (size_t i = 0; i < profile_n_series(profile); i++) {
        struct profile_series series = profile_series(profile, i);
        const Pcd__Series *facts = series.facts;
        double n_events = analysis->events->all[i].n_events;
        double total =
            facts->period ? n_events / (double)facts->period : weights_samples_due(profile, i);
        bool is_folded = profile->origin == PROFILE_FOLDED;
        bool has_period = !is_folded && (profile->origin == PROFILE_RECORDED || facts->period > 1);
        json_array_append_new(
            list, json_pack("{so so so so so so so}", "event",
                            json_text_or_null(is_folded ? NULL : facts->event), "unit",
                            json_text_or_null(facts->unit), "total",
                            json_parts_weight(analysis->weights, i ? total : analysis->total),
                            "events", json_real_or_null(is_folded ? NAN : n_events), "frequency_hz",
                            json_id_or_null(facts->frequency_hz), "period",
                            json_id_or_null(has_period ? facts->period : 0), "choice",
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

static json_t *quality_of(const struct analysis *analysis)
{
    const struct quality *quality = &analysis->quality;
    return json_pack(
        "{so so so so}", "cpu_coverage", json_real_or_null(quality->cpu_coverage),
        "complete_stacks", json_real_or_null(quality->complete_stacks), "named_frames",
        json_real_or_null(quality->named_frames), "no_user_stack",
        if_recorded(analysis->profile, json_integer((json_int_t)quality->no_user_stack)));
}

static json_t *n_samples_of(const struct analysis *analysis)
{
    if (analysis->profile->origin == PROFILE_RECORDED)
        return json_integer(analysis->profile->samples->len);
    return weights_count_samples(analysis->profile) ? json_integer(llround(analysis->total))
                                                    : json_null();
}

static json_t *filter_of(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    if (!profile->filter)
        return json_null();
    double whole = weights_total(analysis->weights, profile->whole);
    return json_pack(
        "{ss so so so}", "flags", profile->filter, "from_s",
        json_real_or_null(profile->from_ns ? clock_seconds(profile->from_ns) : NAN), "to_s",
        json_real_or_null(profile->to_ns < UINT64_MAX ? clock_seconds(profile->to_ns) : NAN),
        "unfiltered_total", json_parts_weight(analysis->weights, whole));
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
    bool is_recorded = profile->origin == PROFILE_RECORDED;
    struct word start = word_time(profile->start_unix_ns, "%Y-%m-%dT%H:%M:%SZ");
    g_autofree double *process_totals = add_up_processes(analysis);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"format_version", json_integer(JSON_FORMAT_VERSION)},
        {"start_time",
         is_recorded || profile->start_unix_ns ? json_string(start.text) : json_null()},
        {"duration_s",
         json_real_or_null(is_recorded || profile->duration_ns ? clock_seconds(profile->duration_ns)
                                                               : NAN)},
        {"origin", json_string(profile_origin_name(profile->origin))},
        {"mode", json_text_or_null(profile->series->mode)},
        {"event",
         json_text_or_null(profile->origin == PROFILE_FOLDED ? NULL : profile->series->event)},
        {"capture", json_text_or_null(profile->capture)},
        {"unit", json_text_or_null(profile->series->unit)},
        {"samples", n_samples_of(analysis)},
        {"lost", if_recorded(profile, json_integer((json_int_t)n_lost))},
        {"thinned", if_recorded(profile, json_integer((json_int_t)profile->thinned))},
        {"total", json_parts_weight(analysis->weights, analysis->total)},
        {"filter", filter_of(analysis)},
        {"series", series_of(analysis)},
        {"quality", quality_of(analysis)},
        {"containers", containers_of(analysis, process_totals)},
        {"targets", is_recorded ? json_parts_targets(profile) : json_array()},
        {"functions", functions_of(analysis)},
        {"function_events", events_of(analysis)},
        {"processes", processes_of(analysis, process_totals)},
        {"notes", notes_of(profile)},
        {"warnings", json_parts_warnings(profile)},
    };
    json_t *document = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(document, members[i].key, members[i].value);
    digest_add_json(analysis->digest, document);
    view_add_json(analysis, document);
    json_append(document, JSON_INDENT(2), out);
}
