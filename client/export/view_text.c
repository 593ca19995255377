/* view_text.c: the views, for a terminal. */
#include "analysis/outline.h"
#include "export/summary.h"
#include "export/view.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    NAME_WIDTH = 120
};

static const struct outline_row *row_at(const GArray *rows, guint index)
{
    return &g_array_index(rows, struct outline_row, index);
}

static bool *find_later_siblings(const GArray *rows)
{
    bool *has_later = g_new0(bool, rows->len + 1);
    g_autofree bool *is_seen = g_new0(bool, rows->len + 1); /* by depth, under the present parent */
    for (guint i = rows->len; i-- > 0;) {
        uint32_t depth = row_at(rows, i)->depth;
        has_later[i] = is_seen[depth];
        is_seen[depth] = true;
        is_seen[depth + 1] = false;
    }
    return has_later;
}

/* Only where the rows divide do they move to the right, or a deep stack would leave the screen. */
static void write_outline(const struct analysis *analysis, const GArray *rows, GString *out)
{
    bool is_callers = analysis->view == VIEW_CALLERS;
    g_string_append(out, is_callers ? " share  function, and below it its callers\n"
                                    : " total    self  function, and below it what it calls\n");
    g_autofree bool *has_later = find_later_siblings(rows);
    g_autofree size_t *guide_length = g_new0(size_t, rows->len + 1); /* by depth */
    g_autoptr(GString) guide = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const struct outline_row *row = row_at(rows, i);
        bool is_first = i && row_at(rows, i - 1)->depth < row->depth;
        bool is_branch = row->depth && (has_later[i] || !is_first || row->depth == 1);
        g_string_truncate(guide, guide_length[row->depth]);
        g_string_append_printf(out, "%s%5.1f%%  ", i && !row->depth ? "\n" : "",
                               100 * row->total / analysis->total);
        if (!is_callers)
            g_string_append_printf(out, "%5.1f%%  ", 100 * row->self / analysis->total);
        g_autofree char *name = summary_function_name(row->function);
        g_string_append_printf(out, "%s%s%s\n", guide->str,
                               !is_branch     ? ""
                               : has_later[i] ? "├─ "
                                              : "└─ ",
                               name);
        if (is_branch)
            g_string_append(guide, has_later[i] ? "│  " : "   ");
        guide_length[row->depth + 1] = guide->len;
    }
    g_string_append_printf(out,
                           "\nBranches of under %.1f%% are not followed; --focus looks closer.\n",
                           100 * OUTLINE_LEAST_SHARE);
}

static void write_tasks(const struct analysis *analysis, GString *out)
{
    OWNED(view_table) cells = view_table_new(analysis);
    OWNED(table) table = table_new(cells->alignments->str, NAME_WIDTH);
    for (guint i = 0; i < cells->rows->len; i++)
        table_add_row(table, cells->rows->pdata[i]);
    table_write(table, out);
}

void view_write_text(const struct analysis *analysis, GString *out)
{
    if (!view_is_outline(analysis->view)) {
        write_tasks(analysis, out);
        return;
    }
    bool is_capped = false;
    g_autoptr(GArray) rows = analysis->view == VIEW_TREE
                                 ? outline_top_down(analysis->tree, analysis->functions, false)
                                 : outline_callers(analysis->tree, analysis->functions,
                                                   analysis->filter, false, &is_capped);
    write_outline(analysis, rows, out);
    if (is_capped)
        g_string_append_printf(
            out, "After %s rows only direct callers are listed; narrow --focus to see the rest.\n",
            word_count(OUTLINE_MOST_ROWS).text);
}
