#include "counts/metrics.h"

#include <string.h>

static const struct ratio_kind cpus_used = {"cpus_used", "CPUs", "CPUs used", .factor = 1};
static const struct ratio_kind gigahertz = {"ghz", "GHz", "GHz", .factor = 1};

static void add(GArray *metrics, const struct ratio_kind *kind, size_t counter, double part,
                double whole)
{
    g_array_append_vals(metrics, &(struct metric){kind, counter, ratio_of(kind, part, whole)}, 1);
}

static size_t find(const char *const *events, size_t n_events, const char *name)
{
    size_t at = 0;
    while (at < n_events && !ratios_event_is(events[at], name))
        at++;
    return at;
}

GArray *metrics_of(const struct sheet *sheet, const struct figure *figures)
{
    size_t n = sheet->n_counters;
    g_autofree const char **events = g_new(const char *, n + 1);
    for (size_t i = 0; i < n; i++)
        events[i] =
            sheet->total[i].state == FIGURE_COUNTED ? counts_counter(sheet->counts, i)->event : "";

    GArray *metrics = g_array_new(false, false, sizeof(struct metric));
    size_t clock = MIN(find(events, n, "task-clock"), find(events, n, "cpu-clock"));
    size_t cycles = find(events, n, "cycles");
    if (clock < n)
        add(metrics, &cpus_used, clock, figure_value(&figures[clock]), (double)sheet->duration_ns);
    if (clock < n && cycles < n && !strchr(events[cycles], ':')) /* a clock counts every level */
        add(metrics, &gigahertz, cycles, figure_value(&figures[cycles]),
            figure_value(&figures[clock]));
    g_autoptr(GArray) ratios = ratios_find(events, n);
    for (guint i = 0; i < ratios->len; i++) {
        const struct ratio *ratio = &g_array_index(ratios, struct ratio, i);
        add(metrics, ratio->kind, ratio->part, figure_value(&figures[ratio->part]),
            figure_value(&figures[ratio->whole]));
    }
    return metrics;
}
