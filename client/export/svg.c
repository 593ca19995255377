/* svg.c: a flame graph as a picture. It has no script, so it can go wherever pictures are allowed.
 */
#include "export/format.h"
#include "export/summary.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    ROW_HEIGHT = 16,
    BASELINE = 12, /* below the top of its row */
    LABEL_PADDING = 3,
    FEWEST_COLUMNS = 3,
    MOST_WARNINGS = 8,
};

#define GRAPH_WIDTH (WIDTH - 2 * MARGIN)
#define COLUMN_WIDTH 7.25 /* of 12 px monospace */
#define NARROWEST_FRAME 0.1

static size_t columns_of(gunichar c)
{
    return g_unichar_iswide(c) ? 2 : 1;
}

/* How many bytes of the text fit in that many columns. */
static size_t fitting(const char *text, size_t n_columns)
{
    const char *at = text;
    for (; *at && columns_of(g_utf8_get_char(at)) <= n_columns; at = g_utf8_next_char(at))
        n_columns -= columns_of(g_utf8_get_char(at));
    return (size_t)(at - text);
}

/* The text is printable. XML also forbids two noncharacters, even as references. */
static void append_text(GString *out, const char *text, size_t length)
{
    g_autofree char *escaped = g_markup_escape_text(text, (gssize)length);
    g_autoptr(GString) allowed = g_string_new(escaped);
    g_string_replace(allowed, "\xef\xbf\xbe", "\ufffd", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\ufffd", 0);
    g_string_append(out, allowed->str);
}

static void append_label(GString *out, const char *name, double x, size_t y, double width)
{
    double room = (width - 2 * LABEL_PADDING) / COLUMN_WIDTH;
    if (room < FEWEST_COLUMNS)
        return;
    bool fits = !name[fitting(name, (size_t)room)];
    g_string_append_printf(out, "<text x=\"%.1f\" y=\"%zu\">", x + LABEL_PADDING, y + BASELINE);
    append_text(out, name, fitting(name, (size_t)room - !fits));
    g_string_append(out, fits ? "</text>" : "…</text>");
}

/* The kind sets the hue, and the name varies it, so that a function looks the same everywhere. */
static void append_colour(GString *out, const struct function *function)
{
    guint hash = g_str_hash(function->name) * 2654435761U;
    guint a = hash >> 24;
    guint b = (hash >> 16) & 0xff;
    if (!function_is_code(function))
        g_string_append(out, function->kind == FUNCTION_TRUNCATED ? "#d9b8e6" : "#d5dae1");
    else if (function->kind == FUNCTION_KERNEL)
        g_string_append_printf(out, "#%02x%02x%02x", 130 + a / 8, 180 + a / 8, 225 + b / 10);
    else if (!function->is_named)
        g_string_append_printf(out, "#%02x%02x%02x", 205 + a / 16, 195 + a / 16, 180 + a / 16);
    else
        g_string_append_printf(out, "#%02x%02x%02x", 240 + b / 17, 140 + a / 3, 85 + b / 6);
}

static double width_of(const struct analysis *analysis, const struct call_node *node)
{
    return analysis->total > 0 ? GRAPH_WIDTH * node->total / analysis->total : 0;
}

static void write_frame(const struct analysis *analysis, const struct call_node *node, double x,
                        size_t y, GString *out)
{
    const struct function *function = function_table_get(analysis->functions, node->function);
    g_autofree char *name = summary_function_name(function);
    g_autofree char *amount = summary_amount(analysis, node->total);
    g_autofree char *title =
        g_strdup_printf("%s (%s, %.2f%%)", name, amount, 100 * node->total / analysis->total);
    double width = width_of(analysis, node);
    append_text(g_string_append(out, "<g><title>"), title, strlen(title));
    g_string_append_printf(
        out, "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"", x, y, width,
        ROW_HEIGHT - 1);
    append_colour(out, function);
    g_string_append(out, "\"/>");
    append_label(out, name, x, y, width);
    g_string_append(out, "</g>\n");
}

static void write_frames(const struct analysis *analysis, size_t root_y, GString *out)
{
    g_autofree double *next_x = g_new(double, analysis->tree->len); /* for each node's children */
    for (guint i = 0; i < analysis->tree->len; i++) {
        const struct call_node *node = call_tree_node(analysis->tree, i);
        next_x[i] = i ? next_x[node->parent] : MARGIN;
        if (i)
            next_x[node->parent] += width_of(analysis, node);
        if (width_of(analysis, node) >= NARROWEST_FRAME)
            write_frame(analysis, node, next_x[i], root_y - (size_t)node->depth * ROW_HEIGHT, out);
    }
}

static size_t count_rows(const struct analysis *analysis)
{
    size_t n_rows = 1;
    for (guint i = 0; i < analysis->tree->len; i++) {
        const struct call_node *node = call_tree_node(analysis->tree, i);
        if (width_of(analysis, node) >= NARROWEST_FRAME)
            n_rows = MAX(n_rows, (size_t)node->depth + 1);
    }
    return n_rows;
}

static GPtrArray *caption_of(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) lines = summary_lines(analysis);
    g_ptr_array_extend_and_steal(lines, summary_warning_lines(analysis->profile, MOST_WARNINGS));
    GPtrArray *wrapped = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < lines->len; i++) {
        for (const char *rest = lines->pdata[i]; *rest;) {
            size_t length = fitting(rest, (size_t)(GRAPH_WIDTH / COLUMN_WIDTH));
            g_ptr_array_add(wrapped, g_strndup(rest, length));
            rest += length;
        }
    }
    return wrapped;
}

void svg_write(const struct analysis *analysis, GString *out)
{
    g_autoptr(GPtrArray) caption = caption_of(analysis);
    size_t root_y = MARGIN + (caption->len + count_rows(analysis)) * ROW_HEIGHT;
    size_t height = root_y + ROW_HEIGHT + MARGIN;
    g_string_append_printf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
        "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"12\" fill=\"#1b1f24\">\n"
        "<style>text{white-space:pre}g text{pointer-events:none}g:hover rect{stroke:#1b1f24}"
        "</style>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        WIDTH, height, WIDTH, height);
    for (guint i = 0; i < caption->len; i++) {
        g_string_append_printf(out, "<text x=\"%d\" y=\"%u\">", MARGIN,
                               MARGIN + i * ROW_HEIGHT + BASELINE);
        append_text(out, caption->pdata[i], strlen(caption->pdata[i]));
        g_string_append(out, "</text>\n");
    }
    write_frames(analysis, root_y, out);
    g_string_append(out, "</svg>\n");
}
