/* inventory_json.c: `pcctl recall --list --json`. */
#include <math.h>

#include "base/clock.h"
#include "recall/inventory.h"
#include "terminal/json_value.h"
#include "terminal/wording.h"

static json_t *time_of(int64_t unix_ns)
{
    return json_sprintf("%s.%03dZ", word_time(unix_ns, "%FT%T").text,
                        (int)(MAX(unix_ns, 0) / NS_PER_MS % 1000));
}

static json_t *figure_of(double value)
{
    return isfinite(value) ? json_real(round(value * 1e4) / 1e4) : json_null();
}

static json_t *column_of(const float *values, size_t n)
{
    json_t *column = json_array();
    for (size_t i = 0; i < n; i++)
        json_array_append_new(column, figure_of(values[i]));
    return column;
}

static json_t *describe(const Pcd__History *history)
{
    const Pcd__Container *c = history->container;
    struct inventory_figures figures = inventory_figures_of(history);
    json_t *triggers = json_array();
    for (size_t i = 0; i < history->n_trigger_unix_ns; i++)
        json_array_append_new(triggers, time_of(history->trigger_unix_ns[i]));
    return json_pack(
        "{so so so so so so so so so s{so so so} so s{so sf so so}}", "host",
        json_text_or_null(c->host), "id", json_text_or_null(c->id), "name", json_text(c->name),
        "image", json_text_or_null(c->image), "pod", json_text_or_null(c->pod), "namespace",
        json_text_or_null(c->pod_namespace), "state", json_text_or_null(c->state), "first_time",
        time_of(history->first_unix_ns), "last_time", time_of(history->last_unix_ns), "cpu", "mean",
        figure_of(figures.mean_cpus), "peak", figure_of(figures.peak_cpus), "peak_time",
        isnan(figures.peak_cpus) ? json_null() : time_of(figures.peak_unix_ns), "triggers",
        triggers, "history", "start_time", time_of(history->start_unix_ns), "step_s",
        clock_seconds(history->step_ns), "cpus", column_of(history->cpus, history->n_cpus),
        "throttled", column_of(history->throttled, history->n_throttled));
}

static void add_warning(json_t *warnings, const char *code, const char *message, const char *hint)
{
    json_array_append_new(warnings, json_pack("{so so so}", "code", json_text(code), "message",
                                              json_text(message), "hint", json_text_or_null(hint)));
}

void inventory_write_json(const struct inventory *inventory, GString *out)
{
    json_t *containers = json_array();
    for (guint i = 0; i < inventory->histories->len; i++)
        json_array_append_new(containers, describe(inventory->histories->pdata[i]));
    json_t *warnings = json_array();
    for (guint i = 0; i < inventory->warnings->len; i++) {
        const Pcd__Warning *warning = inventory->warnings->pdata[i];
        add_warning(warnings, warning->code, warning->message, warning->hint);
    }
    for (guint i = 0; i < inventory->failures->len; i++) {
        const struct error *failure = &g_array_index(inventory->failures, struct error, i);
        add_warning(warnings, "fault", failure->cause, failure->hint);
    }
    json_append(json_pack("{si so so}", "format_version", JSON_FORMAT_VERSION, "containers",
                          containers, "warnings", warnings),
                JSON_COMPACT | JSON_REAL_PRECISION(12), out);
}
