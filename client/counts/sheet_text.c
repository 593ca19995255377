#include "counts/sheet_text.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "counts/formulas.h"
#include "counts/metrics.h"
#include "export/summary.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    CELL_WIDTH = 100,
    INTERVAL_WIDTH = 14,
    MOST_ROWS = 40,
    MOST_WARNINGS = 8,
};

static char *figure_text(const struct sheet *sheet, const struct figure *figures, size_t index)
{
    static const char *const states[] = {"", "not supported", "not counted", "lost its counter"};
    const struct figure *figure = &figures[index];
    if (figure->state != FIGURE_COUNTED)
        return g_strdup(states[figure->state]);
    if (!g_str_equal(counts_counter(sheet->counts, index)->unit, "ns"))
        return g_strdup(word_count(figure->value).text);
    return g_strdup_printf("%s.%02u ms", word_count(figure->value / NS_PER_MS).text,
                           (unsigned)(figure->value % NS_PER_MS / (NS_PER_MS / 100)));
}

static char *meaning_of(const struct sheet *sheet, const GArray *metrics, size_t index)
{
    const struct figure *figure = &sheet->total[index];
    if (figure->state != FIGURE_COUNTED)
        return g_strdup(counts_counter(sheet->counts, index)->problem);
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = &g_array_index(metrics, struct metric, i);
        g_autofree char *text = ratio_text(metric->kind, metric->value);
        if (metric->counter == index && *text)
            return g_strdup_printf("%s %s", text, metric->kind->phrase);
    }
    double rate = (double)figure->value / clock_seconds(MAX(sheet->duration_ns, 1));
    bool is_time = *counts_counter(sheet->counts, index)->unit;
    return is_time ? g_strdup("") : g_strdup_printf("%s a second", word_amount(rate).text);
}

static char *running_of(const struct sheet *sheet, size_t index)
{
    const struct figure *figure = &sheet->total[index];
    if (figure->state != FIGURE_COUNTED || figure_running(figure) >= 1)
        return g_strdup("");
    return g_strdup_printf(counts_counter(sheet->counts, index)->is_partial
                               ? "(ran %s of the time: only on some cores)"
                               : "(scaled up from %s of the time)",
                           word_percent(figure_running(figure)).text);
}

static void write_total(const struct sheet *sheet, GString *out)
{
    OWNED(table) table = table_new("rlll", CELL_WIDTH);
    g_autoptr(GArray) metrics = metrics_of(sheet, sheet->total);
    for (size_t i = 0; i < sheet->n_counters; i++) {
        g_autofree char *figure = figure_text(sheet, sheet->total, i);
        g_autofree char *meaning = meaning_of(sheet, metrics, i);
        g_autofree char *running = running_of(sheet, i);
        table_add_row(table, (const char *[]){figure, counts_counter(sheet->counts, i)->event,
                                              meaning, running});
    }
    table_write(table, g_string_append_c(out, '\n'));
}

static void write_topdown(const struct topdown *t, GString *out)
{
    const struct {
        double share;
        const char *name;
        const char *meaning;
    } rows[] = {
        {t->retiring, "retiring", "useful work"},
        {t->bad_speculation, "bad speculation",
         "work thrown away, mostly after mispredicted branches"},
        {t->frontend, "front end", "waiting for instructions"},
        {t->backend, "back end", "waiting for memory or for execution units"},
        {t->other_thread, "other thread", "taken by the core's other hardware thread"},
    };
    g_autofree char *core = text_printable(t->core);
    g_string_append_printf(out, "\nTop-down%s%s: %s\n", *core ? " on " : "", core,
                           isnan(t->retiring) ? "unknown" : "where the core's slots went");
    OWNED(table) table = table_new("rll", CELL_WIDTH);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        g_autofree char *share = g_strdup_printf("%6.1f%%", 100 * rows[i].share);
        if (!isnan(rows[i].share))
            table_add_row(table, (const char *[]){share, rows[i].name, rows[i].meaning});
    }
    table_write(table, out);
}

static void write_formulas(const struct sheet *sheet, GString *out)
{
    g_autoptr(GArray) shares = formulas_topdown(sheet);
    for (guint i = 0; i < shares->len; i++)
        write_topdown(&g_array_index(shares, struct topdown, i), out);
    g_autoptr(GArray) rates = formulas_flops(sheet);
    for (guint i = 0; i < rates->len; i++) {
        const struct flops *f = &g_array_index(rates, struct flops, i);
        g_autofree char *core = text_printable(f->core);
        g_string_append_printf(out, "\nFloating point%s%s: %s operations a second",
                               *core ? " on " : "", core, word_amount(f->per_second).text);
        if (!isnan(f->vector_share))
            g_string_append_printf(out, "; %s of its instructions are on vectors",
                                   word_percent(f->vector_share).text);
        g_string_append_c(out, '\n');
    }
}

/* The cells of a row's counters, or with no figures their heading. The array owns them. */
static GPtrArray *cells_of(const struct sheet *sheet, const struct figure *figures)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < sheet->n_counters; i++)
        if (sheet->total[i].state != FIGURE_UNSUPPORTED)
            g_ptr_array_add(cells, figures
                                       ? figure_text(sheet, figures, i)
                                       : text_printable(counts_counter(sheet->counts, i)->event));
    return cells;
}

static char *id_text(uint32_t id)
{
    return id ? g_strdup_printf("%u", id) : g_strdup("");
}

static void add_identity(GPtrArray *cells, const struct sheet *sheet, const struct count_row *who)
{
    const struct profile *profile = sheet->counts->profile;
    if (sheet->breakdown >= BREAKDOWN_PROCESS)
        g_ptr_array_add(cells,
                        who ? id_text(who->pid ? who->pid : who->container_pid) : g_strdup("PID"));
    if (sheet->breakdown == BREAKDOWN_THREAD)
        g_ptr_array_add(cells, who ? id_text(who->tid) : g_strdup("TID"));
    GString *name = g_string_new(who ? who->name : "name");
    if (who && who->process_name && who->process_name != who->name)
        g_string_append_printf(name, " of %s", who->process_name);
    if (who && who->target && sheet->breakdown >= BREAKDOWN_PROCESS && profile->targets->len > 1)
        g_string_append_printf(name, " in %s", who->target->name);
    if (who && who->target && profile_has_several_hosts(profile))
        g_string_append_printf(name, " on %s", who->target->host);
    g_ptr_array_add(cells, g_string_free(name, false));
}

static void add_row(struct table *table, const struct sheet *sheet, const struct sheet_row *row)
{
    g_autoptr(GPtrArray) cells = cells_of(sheet, row->figures);
    add_identity(cells, sheet, &row->who);
    table_add_row(table, (const char *const *)cells->pdata);
}

static void add_the_rest(struct table *table, const struct sheet *sheet)
{
    g_autofree struct figure *sum = g_memdup2(sheet->total, sheet->n_counters * sizeof *sum);
    for (guint i = 0; i < MOST_ROWS; i++)
        for (size_t j = 0; j < sheet->n_counters; j++)
            if (sheet_row(sheet, i)->figures[j].state == FIGURE_COUNTED)
                sum[j].value -= sheet_row(sheet, i)->figures[j].value;
    g_autofree char *name = g_strdup_printf("[%s more, which --json lists]",
                                            word_count(sheet->rows->len - MOST_ROWS).text);
    add_row(table, sheet, &(struct sheet_row){{.name = name}, sum});
}

static void write_rows(const struct sheet *sheet, GString *out)
{
    g_autoptr(GPtrArray) heading = cells_of(sheet, NULL);
    add_identity(heading, sheet, NULL);
    g_autofree char *alignments = g_strnfill(heading->len, 'r');
    alignments[heading->len - 1] = 'l';
    OWNED(table) table = table_new(alignments, CELL_WIDTH);
    table_add_row(table, (const char *const *)heading->pdata);
    for (guint i = 0; i < MIN(sheet->rows->len, MOST_ROWS); i++)
        add_row(table, sheet, sheet_row(sheet, i));
    if (sheet->rows->len > MOST_ROWS)
        add_the_rest(table, sheet);
    table_write(table, g_string_append_c(out, '\n'));
}

void sheet_text(const struct sheet *sheet, GString *out)
{
    const struct profile *profile = sheet->counts->profile;
    summary_write(summary_target_lines(profile), out);
    write_total(sheet, out);
    write_formulas(sheet, out);
    if (sheet->rows->len)
        write_rows(sheet, out);
    summary_write_warnings(profile, MOST_WARNINGS, out);
}

static void write_line(const struct sheet *sheet, const char *time, const struct figure *figures,
                       const char *name, const char *host, GString *out)
{
    g_autoptr(GPtrArray) heading = cells_of(sheet, NULL);
    g_autoptr(GPtrArray) cells = cells_of(sheet, figures);
    g_string_append_printf(out, "%9s", time);
    for (guint i = 0; i < cells->len; i++)
        g_string_append_printf(out, "  %*s", (int)MAX(strlen(heading->pdata[i]), INTERVAL_WIDTH),
                               (const char *)cells->pdata[i]);
    g_autofree char *both =
        g_strconcat(name ? "  " : "", name ? name : "", host ? "  " : "", host, NULL);
    g_autofree char *printable = text_printable(both);
    g_string_append_printf(out, "%s\n", printable);
}

void sheet_text_interval(const struct sheet *sheet, const char *host, uint64_t end_ns,
                         bool with_heading, GString *out)
{
    g_autofree char *time = g_strdup_printf("%.3f", clock_seconds(end_ns));
    if (with_heading)
        write_line(sheet, "time", NULL, NULL, NULL, out);
    if (!sheet->rows->len)
        write_line(sheet, time, sheet->total, NULL, host, out);
    for (guint i = 0; i < sheet->rows->len; i++)
        write_line(sheet, time, sheet_row(sheet, i)->figures, sheet_row(sheet, i)->who.name, host,
                   out);
}
