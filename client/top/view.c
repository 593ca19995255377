#include "top/view.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "export/summary.h"
#include "terminal/table.h"
#include "terminal/wording.h"

#define MODULE_HEADING "module          "

enum {
    MODULE_WIDTH = sizeof MODULE_HEADING - 1,
    FIGURES_WIDTH = 18 + MODULE_WIDTH + 2, /* of all that comes before a function's name */
    LEAST_NAME_WIDTH = 20,
    PLAIN_WIDTH = 160,
    PAGE_ROWS = 10,
    MAX_WARNINGS = 4,
};

struct view {
    size_t most_rows;
    enum order order;
    GPtrArray *chain;      /* of marks */
    struct mark *selected; /* NULL: whatever comes first */
    struct view_text text;
};

struct view *view_new(size_t most_rows)
{
    struct view *view = g_new0(struct view, 1);
    view->most_rows = most_rows;
    view->chain = g_ptr_array_new_with_free_func((GDestroyNotify)mark_free);
    return view;
}

static void clear_text(struct view_text *text)
{
    g_clear_pointer(&text->head, g_ptr_array_unref);
    g_clear_pointer(&text->table, g_strfreev);
    g_clear_pointer(&text->warnings, g_ptr_array_unref);
}

void view_free(struct view *view)
{
    if (!view)
        return;
    clear_text(&view->text);
    g_ptr_array_unref(view->chain);
    mark_free(view->selected);
    g_free(view);
}

static const struct function *function_in(const GArray *rows, size_t index)
{
    return g_array_index(rows, struct listing_row, index).function;
}

/* In order of name, the rows are still the heaviest. */
static GArray *rows_of(const struct view *view, const struct analysis *analysis, size_t *selected)
{
    GArray *rows = listing_new(analysis, view->chain);
    listing_sort(rows, view->order == ORDER_NAME ? ORDER_SELF : view->order);
    g_array_set_size(rows, (guint)MIN(rows->len, view->most_rows));
    listing_sort(rows, view->order);
    *selected = 0;
    for (guint i = 0; view->selected && i < rows->len; i++)
        if (mark_matches(view->selected, function_in(rows, i)))
            *selected = i;
    return rows;
}

static void select_mark(struct view *view, struct mark *mark)
{
    mark_free(view->selected);
    view->selected = mark;
}

void view_move(struct view *view, const struct analysis *analysis, enum view_move move)
{
    static const int steps[] = {
        [VIEW_UP] = -1,
        [VIEW_DOWN] = 1,
        [VIEW_PAGE_UP] = -PAGE_ROWS,
        [VIEW_PAGE_DOWN] = PAGE_ROWS,
        [VIEW_FIRST] = -INT32_MAX,
        [VIEW_LAST] = INT32_MAX,
    };
    size_t at;
    g_autoptr(GArray) rows = rows_of(view, analysis, &at);
    if (move == VIEW_NEXT_ORDER) {
        view->order = (view->order + 1) % N_ORDERS;
    } else if (move == VIEW_BACK && view->chain->len) {
        select_mark(view, g_ptr_array_steal_index(view->chain, view->chain->len - 1));
    } else if (move == VIEW_INTO_CALLERS && rows->len && function_is_code(function_in(rows, at))) {
        g_ptr_array_add(view->chain, mark_new(function_in(rows, at)));
        select_mark(view, NULL);
    } else if ((size_t)move < COUNT_OF(steps) && rows->len) {
        int64_t to = CLAMP((int64_t)at + steps[move], 0, (int64_t)rows->len - 1);
        select_mark(view, mark_new(function_in(rows, (size_t)to)));
    }
}

/* The latest step comes first, since a long line is cut at its end. */
static char *describe_chain(const GPtrArray *chain)
{
    g_autoptr(GString) text = g_string_new("Callers of ");
    for (guint i = chain->len; i-- > 0;)
        g_string_append_printf(text, "%s%s", ((const struct mark *)chain->pdata[i])->name,
                               i ? " > " : "");
    return text_printable(text->str);
}

static struct word word_share(double share)
{
    struct word word;
    snprintf(word.text, sizeof word.text, "%.1f%%", 100 * share);
    return word;
}

static char *module_label(const struct function *function)
{
    if (!function->module)
        return g_strdup(function->kind == FUNCTION_PROCESS     ? "(process)"
                        : function->kind == FUNCTION_CONTAINER ? "(container)"
                                                               : "");
    const char *base = basename(function->module->path);
    return g_utf8_substring(base, 0, MIN(g_utf8_strlen(base, -1), MODULE_WIDTH));
}

static char **lay_out(const struct view *view, const struct analysis *analysis, const GArray *rows,
                      size_t width)
{
    OWNED(table) table =
        table_new("rrll", MAX(width, FIGURES_WIDTH + LEAST_NAME_WIDTH) - FIGURES_WIDTH);
    g_autofree char *heading = g_strconcat(view->order == ORDER_NAME ? "*" : "",
                                           view->chain->len ? "caller" : "function", NULL);
    table_add_row(table, (const char *[]){view->order == ORDER_SELF ? "  *self" : "   self",
                                          view->order == ORDER_TOTAL ? " *total" : "  total",
                                          MODULE_HEADING, heading});
    for (guint i = 0; i < rows->len; i++) {
        const struct listing_row *row = &g_array_index(rows, struct listing_row, i);
        struct word self = word_share(row->self / analysis->total);
        struct word total = word_share(row->total / analysis->total);
        g_autofree char *module = module_label(row->function);
        g_autofree char *name = summary_function_name(row->function);
        table_add_row(table, (const char *[]){self.text, total.text, module, name});
    }
    g_autoptr(GString) text = g_string_new(NULL);
    table_write(table, text);
    return g_strsplit(text->str, "\n", -1);
}

const struct view_text *view_compose(struct view *view, const struct analysis *analysis,
                                     size_t width)
{
    struct view_text *text = &view->text;
    clear_text(text);
    g_autoptr(GArray) rows = rows_of(view, analysis, &text->selected);
    text->head = summary_lines(analysis);
    g_ptr_array_add(text->head, view->chain->len ? describe_chain(view->chain) : g_strdup(""));
    text->table = lay_out(view, analysis, rows, width);
    text->n_rows = rows->len;
    text->warnings = summary_warning_lines(analysis->profile, MAX_WARNINGS);
    return text;
}

void view_write(struct view *view, const struct analysis *analysis, GString *out)
{
    const struct view_text *text = view_compose(view, analysis, PLAIN_WIDTH);
    summary_write(g_ptr_array_ref(text->head), out);
    for (size_t i = 0; i <= text->n_rows; i++)
        g_string_append_printf(out, "%s\n", text->table[i]);
    summary_write(g_ptr_array_ref(text->warnings), out);
}
