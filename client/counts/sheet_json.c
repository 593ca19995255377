#include "counts/sheet_json.h"

#include "base/clock.h"
#include "counts/formulas.h"
#include "counts/metrics.h"
#include "export/json_parts.h"

static json_t *number_if(bool is_known, uint64_t number)
{
    return is_known ? json_integer((json_int_t)MIN(number, INT64_MAX)) : json_null();
}

static json_t *counters_of(const struct sheet *sheet, const struct figure *figures)
{
    static const char *const states[] = {"counted", "unsupported", "not_counted", "lost_counter"};
    json_t *list = json_array();
    for (size_t i = 0; i < sheet->n_counters; i++) {
        const Pcd__Counter *counter = counts_counter(sheet->counts, i);
        const struct figure *figure = &figures[i];
        bool is_supported = figure->state != FIGURE_UNSUPPORTED;
        json_array_append_new(
            list, json_pack("{so sb so so so so ss so}", "event", json_text(counter->event),
                            "supported", is_supported, "value",
                            number_if(figure->state == FIGURE_COUNTED, figure->value), "raw",
                            number_if(is_supported, figure->raw), "unit", json_text(counter->unit),
                            "running", json_real_or_null(figure_running(figure)), "state",
                            states[figure->state], "problem", json_text_or_null(counter->problem)));
    }
    return list;
}

static json_t *metrics_object(const struct sheet *sheet, const struct figure *figures)
{
    json_t *object = json_object();
    g_autoptr(GArray) metrics = metrics_of(sheet, figures);
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        json_object_set_new(object, metric->kind->key, json_real_or_null(metric->value));
    }
    return object;
}

static json_t *rows_of(const struct sheet *sheet)
{
    json_t *list = json_array();
    for (guint i = 0; i < sheet->rows->len; i++) {
        const struct sheet_row *row = sheet_row(sheet, i);
        const struct count_row *who = &row->who;
        json_array_append_new(
            list, json_pack("{ss ss? ss? so so so ss ss? so so}", "host", who->target->host,
                            "container", who->target->container.name, "container_id",
                            who->target->container.id, "pid", json_id_or_null(who->pid),
                            "container_pid", json_id_or_null(who->container_pid), "tid",
                            json_id_or_null(who->tid), "name", who->name, "process_name",
                            who->process_name, "counters", counters_of(sheet, row->figures),
                            "metrics", metrics_object(sheet, row->figures)));
    }
    return list;
}

static json_t *topdown_of(const struct sheet *sheet)
{
    json_t *list = json_array();
    g_autoptr(GArray) all = formulas_topdown(sheet);
    for (guint i = 0; i < all->len; i++) {
        const struct topdown *t = &g_array_index(all, struct topdown, i);
        json_array_append_new(list,
                              json_pack("{so so so so so so}", "core", json_text_or_null(t->core),
                                        "frontend", json_real_or_null(t->frontend), "backend",
                                        json_real_or_null(t->backend), "bad_speculation",
                                        json_real_or_null(t->bad_speculation), "retiring",
                                        json_real_or_null(t->retiring), "other_thread",
                                        json_real_or_null(t->other_thread)));
    }
    return list;
}

static json_t *flops_of(const struct sheet *sheet)
{
    json_t *list = json_array();
    g_autoptr(GArray) all = formulas_flops(sheet);
    for (guint i = 0; i < all->len; i++) {
        const struct flops *f = &g_array_index(all, struct flops, i);
        json_array_append_new(list, json_pack("{so so so}", "core", json_text_or_null(f->core),
                                              "per_second", json_real_or_null(f->per_second),
                                              "vector_share", json_real_or_null(f->vector_share)));
    }
    return list;
}

/* Takes over `object`, and gives it back with the sheet added. */
static json_t *with_sheet(json_t *object, const struct sheet *sheet)
{
    json_object_update_new(
        object, json_pack("{sf so so so so so}", "duration_s", clock_seconds(sheet->duration_ns),
                          "counters", counters_of(sheet, sheet->total), "metrics",
                          metrics_object(sheet, sheet->total), "topdown", topdown_of(sheet),
                          "flops", flops_of(sheet), "rows", rows_of(sheet)));
    return object;
}

json_t *sheet_json_interval(const struct sheet *sheet, const char *host, uint64_t end_ns)
{
    return with_sheet(json_pack("{ss sf}", "host", host, "time_s", clock_seconds(end_ns)), sheet);
}

json_t *sheet_json(const struct sheet *sheet, json_t *intervals)
{
    const struct profile *profile = sheet->counts->profile;
    json_t *document = with_sheet(json_pack("{si}", "format_version", JSON_FORMAT_VERSION), sheet);
    json_object_update_new(document, json_pack("{sO so so}", "intervals", intervals, "targets",
                                               json_parts_targets(profile), "warnings",
                                               json_parts_warnings(profile)));
    return document;
}
