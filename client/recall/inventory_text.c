/* inventory_text.c: `pcctl recall --list`, for a person. */
#include <math.h>

#include "recall/inventory.h"
#include "terminal/table.h"
#include "terminal/wording.h"

#define SHOWN_TIME "%FT%TZ"

enum {
    MAX_CELL_WIDTH = 200
};

static void add_row(struct table *table, const Pcd__History *history)
{
    struct inventory_figures figures = inventory_figures_of(history);
    bool is_measured = !isnan(figures.peak_cpus);
    g_autofree char *mean =
        is_measured ? g_strdup_printf("%.2f", figures.mean_cpus) : g_strdup("-");
    g_autofree char *peak =
        is_measured ? g_strdup_printf("%.2f", figures.peak_cpus) : g_strdup("-");
    struct word first = word_time(history->first_unix_ns, SHOWN_TIME);
    struct word last = word_time(history->last_unix_ns, SHOWN_TIME);
    struct word peak_time =
        word_time(MAX(figures.peak_unix_ns, history->first_unix_ns), SHOWN_TIME);
    struct word triggers = word_count(history->n_trigger_unix_ns);
    table_add_row(
        table,
        (const char *[]){history->container->name, first.text,
                         g_str_equal(history->container->state, "running") ? "running" : last.text,
                         mean, peak, is_measured ? peak_time.text : "-", triggers.text,
                         history->container->host});
}

void inventory_write_text(const struct inventory *inventory, bool with_hosts, GString *out)
{
    OWNED(table) table = table_new(with_hosts ? "lllrrlrl" : "lllrrlr", MAX_CELL_WIDTH);
    table_add_row(
        table, (const char *[]){"NAME", "FROM", "UNTIL", "CPUS", "PEAK", "AT", "TRIGGERS", "HOST"});
    for (guint i = 0; i < inventory->histories->len; i++)
        add_row(table, inventory->histories->pdata[i]);
    table_write(table, out);
}
