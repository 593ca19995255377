#include "terminal/table.h"

#include <string.h>

#include "base/text.h"

struct table {
    const char *alignments;
    size_t max_width;
    size_t *widths;
    GPtrArray *cells;
};

struct table *table_new(const char *alignments, size_t max_width)
{
    struct table *table = g_new0(struct table, 1);
    table->alignments = alignments;
    table->max_width = max_width;
    table->widths = g_new0(size_t, strlen(alignments));
    table->cells = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

static size_t width_of(const char *text)
{
    return (size_t)g_utf8_strlen(text, -1);
}

/* The middle goes, since the two ends of a long C++ or Rust name say most. */
static char *fit(const char *untrusted, size_t max_width)
{
    g_autofree char *text = text_printable(untrusted);
    size_t width = width_of(text);
    if (width <= max_width)
        return MOVE(text);
    size_t tail = max_width / 3;
    g_autofree char *head = g_utf8_substring(text, 0, (glong)(max_width - tail - 1));
    return g_strconcat(head, "…", g_utf8_offset_to_pointer(text, (glong)(width - tail)), NULL);
}

void table_add_row(struct table *table, const char *const *cells)
{
    for (size_t i = 0; table->alignments[i]; i++) {
        char *cell = fit(cells[i], table->max_width);
        table->widths[i] = MAX(table->widths[i], width_of(cell));
        g_ptr_array_add(table->cells, cell);
    }
}

void table_write(const struct table *table, GString *out)
{
    size_t n_columns = strlen(table->alignments);
    for (guint i = 0; i < table->cells->len; i++) {
        size_t column = i % n_columns;
        const char *cell = table->cells->pdata[i];
        int padding = (int)(table->widths[column] - width_of(cell));
        bool is_right = table->alignments[column] == 'r';
        g_string_append_printf(out, "%*s%s%*s  ", is_right ? padding : 0, "", cell,
                               is_right ? 0 : padding, "");
        if (column + 1 < n_columns)
            continue;
        while (out->len && out->str[out->len - 1] == ' ')
            g_string_truncate(out, out->len - 1);
        g_string_append_c(out, '\n');
    }
}
