/* text.c: a profile for a terminal. */
#include "export/format.h"
#include "export/summary.h"
#include "export/view.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    SCREEN_WARNINGS = 8,
    SCREEN_EVENT_ROWS = 5,
    SCREEN_DIGEST_ROWS = 6,
    SCREEN_NAME_WIDTH = 48,
    REPORT_NAME_WIDTH = 120,
    REPORT_FUNCTIONS = 30,
};

static void write_highlights(const struct analysis *analysis, size_t name_width, GString *out)
{
    OWNED(table) table = table_new("rrll", name_width);
    table_add_row(table, (const char *[]){" total", "self", "function", "called from"});
    for (guint i = 0; i < analysis->highlights->len; i++) {
        const struct highlight *row = &g_array_index(analysis->highlights, struct highlight, i);
        g_autofree char *name = summary_function_name(row->function);
        g_autofree char *caller = summary_function_name(row->caller);
        struct word total = word_percent(row->function->total / analysis->total);
        struct word self = word_percent(row->function->self / analysis->total);
        table_add_row(table, (const char *[]){total.text, self.text, name, caller});
    }
    table_write(table, g_string_append_c(out, '\n'));
}

static void write_ranking(const struct analysis *analysis, GString *out)
{
    OWNED(table) table = table_new("rrrll", REPORT_NAME_WIDTH);
    table_add_row(table, (const char *[]){"  self", "total", summary_weight_heading(analysis),
                                          "function", "module"});
    g_autoptr(GPtrArray) ranked = highlights_rank(analysis->functions);
    for (guint i = 0; i < MIN(ranked->len, REPORT_FUNCTIONS); i++) {
        const struct function *function = ranked->pdata[i];
        if (function->self <= 0)
            break;
        g_autofree char *self = g_strdup_printf("%.1f%%", 100 * function->self / analysis->total);
        g_autofree char *total = g_strdup_printf("%.1f%%", 100 * function->total / analysis->total);
        g_autofree char *name = summary_function_name(function);
        struct word samples = summary_weight(analysis, function->self);
        table_add_row(table,
                      (const char *[]){self, total, samples.text, name, function->module->path});
    }
    table_write(table, g_string_append_c(out, '\n'));
}

void text_write_screen(const struct analysis *analysis, GString *out)
{
    summary_write(summary_lines(analysis), out);
    if (profile_mode(analysis->profile)->kind != MODE_CPU) {
        digest_write_text(analysis->digest, SCREEN_DIGEST_ROWS, SCREEN_NAME_WIDTH, out);
    } else {
        if (analysis->highlights->len)
            write_highlights(analysis, SCREEN_NAME_WIDTH, out);
        text_write_events(analysis, SCREEN_EVENT_ROWS, SCREEN_NAME_WIDTH, out);
    }
    summary_write_warnings(analysis->profile, SCREEN_WARNINGS, out);
}

void text_write(const struct analysis *analysis, GString *out)
{
    summary_write(summary_lines(analysis), out);
    if (analysis->view != VIEW_TOP && analysis->total > 0) {
        view_write_text(analysis, g_string_append_c(out, '\n'));
    } else if (profile_mode(analysis->profile)->kind != MODE_CPU) {
        digest_write_text(analysis->digest, REPORT_FUNCTIONS, REPORT_NAME_WIDTH, out);
    } else {
        if (analysis->highlights->len) {
            write_highlights(analysis, REPORT_NAME_WIDTH, out);
            write_ranking(analysis, out);
        }
        text_write_events(analysis, REPORT_FUNCTIONS, REPORT_NAME_WIDTH, out);
    }
    summary_write_warnings(analysis->profile, G_MAXUINT, out);
}
