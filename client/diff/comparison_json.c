#include "diff/comparison_json.h"

#include <math.h>

#include "terminal/json_value.h"

static json_t *side_of(const struct comparison_side *side)
{
    return json_pack("{sf so sf so sI sI}", "total", side->total, "duration_s",
                     json_real_or_null(side->duration_s), "measured_total", side->measured_total,
                     "work", json_real_or_null(side->work > 0 ? side->work : NAN), "runs",
                     (json_int_t)side->n_runs, "samples", (json_int_t)side->n_samples);
}

static json_t *functions_of(const struct comparison *c)
{
    json_t *list = json_array();
    g_autoptr(GPtrArray) ranked = comparison_rank(c);
    for (guint i = 0; i < ranked->len; i++) {
        const struct comparison_row *row = ranked->pdata[i];
        json_array_append_new(
            list,
            json_pack("{so so sf sf so sb so sb sb}", "name", json_text(row->name), "module",
                      json_text_or_null(row->module), "base", row->cost[SIDE_BASE], "new",
                      row->cost[SIDE_NEW], "change", json_real_or_null(row->change), "significant",
                      row->is_significant, "net_change", json_real_or_null(row->net_change),
                      "moved", row->has_moved, "exceeded", row->exceeds_gate));
    }
    return list;
}

json_t *comparison_json_warnings(const struct comparison *c)
{
    json_t *list = json_array();
    for (guint i = 0; i < c->warnings->len; i++) {
        const struct comparison_warning *warning = comparison_warning(c, i);
        json_array_append_new(list, json_pack("{so so so}", "code", json_text(warning->code),
                                              "message", json_text(warning->message), "hint",
                                              json_text_or_null(warning->hint)));
    }
    return list;
}

void comparison_json_write(const struct comparison *c, GString *out)
{
    static const char *const bases[] = {
        [BASIS_RUN] = "run",
        [BASIS_SECOND] = "second",
        [BASIS_WORK] = "work",
    };
    json_append(json_pack("{si so ss so so so sb so so sb sb so so}", "format_version",
                          JSON_FORMAT_VERSION, "unit", json_text(c->unit), "basis", bases[c->basis],
                          "base", side_of(&c->sides[SIDE_BASE]), "new",
                          side_of(&c->sides[SIDE_NEW]), "change", json_real_or_null(c->change),
                          "significant", c->is_significant, "noise", json_real_or_null(c->noise),
                          "fail_above", json_real_or_null(c->gate), "exceeded", c->exceeds_gate,
                          "inconclusive", c->is_inconclusive, "functions", functions_of(c),
                          "warnings", comparison_json_warnings(c)),
                JSON_INDENT(2), out);
}
