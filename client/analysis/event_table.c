#include "analysis/event_table.h"

#include <math.h>

#include "base/sorted.h"

/* With fewer in the denominator, chance alone moves a ratio by a quarter. */
enum {
    FEWEST_SAMPLES = 20
};

static void add_sample(struct event_cell *cell, const struct profile_sample *sample)
{
    cell->n_events += (double)sample->period;
    cell->n_samples++;
}

static struct event_row *row_of(struct event_table *table, GHashTable *by_function,
                                const struct function *function)
{
    struct event_row *row = g_hash_table_lookup(by_function, function);
    if (!row) {
        row = g_malloc0(sizeof *row + table->n_series * sizeof *row->cells);
        row->function = function;
        g_ptr_array_add(table->rows, row);
        g_hash_table_insert(by_function, (void *)function, row);
    }
    return row;
}

static void add_series(struct event_table *table, GHashTable *by_function,
                       const struct profile *profile, const struct function_table *functions,
                       size_t index)
{
    const GArray *samples = profile_series(profile, index).samples;
    for (guint i = 0; i < samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(samples, struct profile_sample, i);
        add_sample(&table->all[index], sample);
        if (table->n_series == 1 || !sample->stack)
            continue;
        size_t count;
        uint32_t leaf =
            *function_table_at(functions, profile_stack(profile, sample->stack)->location, &count);
        add_sample(&row_of(table, by_function, function_table_get(functions, leaf))->cells[index],
                   sample);
    }
    for (guint i = 0; samples->len && i < table->rows->len; i++) {
        struct event_row *row = table->rows->pdata[i];
        row->greatest_share =
            MAX(row->greatest_share, row->cells[index].n_events / table->all[index].n_events);
    }
}

static int by_share(const void *left, const void *right)
{
    return COMPARE((*(struct event_row *const *)right)->greatest_share,
                   (*(struct event_row *const *)left)->greatest_share);
}

struct event_table *event_table_new(const struct profile *profile,
                                    const struct function_table *functions)
{
    struct event_table *table = g_new0(struct event_table, 1);
    table->n_series = profile_n_series(profile);
    table->all = g_new0(struct event_cell, table->n_series);
    table->rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    g_autofree const char **events = g_new(const char *, table->n_series);
    for (size_t i = 0; i < table->n_series; i++) {
        events[i] = profile_series(profile, i).facts->event;
        add_series(table, by_function, profile, functions, i);
    }
    g_ptr_array_sort(table->rows, by_share);
    table->ratios = ratios_find(events, table->n_series);
    return table;
}

void event_table_free(struct event_table *table)
{
    if (!table)
        return;
    g_free(table->all);
    g_ptr_array_unref(table->rows);
    g_array_unref(table->ratios);
    g_free(table);
}

double event_table_ratio(const struct event_table *table, const struct event_cell *cells,
                         size_t index)
{
    const struct ratio *ratio = &g_array_index(table->ratios, struct ratio, index);
    return cells[ratio->whole].n_samples < FEWEST_SAMPLES
               ? NAN
               : ratio_of(ratio->kind, cells[ratio->part].n_events, cells[ratio->whole].n_events);
}
