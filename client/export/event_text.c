/* event_text.c: the table that sets a profile's several events side by side. */
#include "export/format.h"
#include "export/summary.h"
#include "terminal/table.h"

static void add_heading(struct table *table, const struct analysis *analysis)
{
    const struct event_table *events = analysis->events;
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    for (size_t i = 0; i < events->n_series; i++)
        g_ptr_array_add(cells, profile_series(analysis->profile, i).facts->event);
    for (guint i = 0; i < events->ratios->len; i++)
        g_ptr_array_add(cells,
                        (char *)g_array_index(events->ratios, struct ratio, i).kind->heading);
    g_ptr_array_add(cells, "function (self)");
    table_add_row(table, (const char *const *)cells->pdata);
}

static void add_row(struct table *table, const struct event_table *events,
                    const struct event_row *row)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < events->n_series; i++)
        g_ptr_array_add(cells, g_strdup_printf("%.1f%%", 100 * row->cells[i].n_events /
                                                             MAX(events->all[i].n_events, 1)));
    for (guint i = 0; i < events->ratios->len; i++)
        g_ptr_array_add(cells, ratio_text(g_array_index(events->ratios, struct ratio, i).kind,
                                          event_table_ratio(events, row->cells, i)));
    g_ptr_array_add(cells, summary_function_name(row->function));
    table_add_row(table, (const char *const *)cells->pdata);
}

void text_write_events(const struct analysis *analysis, size_t most_rows, size_t name_width,
                       GString *out)
{
    const struct event_table *events = analysis->events;
    /* The two sample types of a CPU pprof say the same thing. */
    bool is_one_event = analysis->profile->origin == PROFILE_PPROF && events->n_series == 2 &&
                        weights_count_samples(analysis->profile);
    if (!events->rows->len || is_one_event)
        return;
    size_t n_figures = events->n_series + events->ratios->len;
    g_autofree char *alignments = g_strnfill(n_figures + 1, 'r');
    alignments[n_figures] = 'l';
    OWNED(table) table = table_new(alignments, name_width);
    add_heading(table, analysis);
    for (guint i = 0; i < MIN(events->rows->len, most_rows); i++)
        add_row(table, events, events->rows->pdata[i]);
    table_write(table, g_string_append_c(out, '\n'));
}
