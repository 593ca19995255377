/* markdown.c: a profile to paste into an issue or a chat. All untrusted text is set as code. */
#include <string.h>

#include "base/text.h"
#include "export/format.h"
#include "export/summary.h"
#include "export/view.h"

enum {
    DIGEST_ROWS = 10,
    DIGEST_NAME_WIDTH = 80,
};

/* Takes over the lines. Unlike a fence, an indent cannot be ended by what it holds. */
static void write_block(GPtrArray *lines, GString *out)
{
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "    %s\n", (const char *)lines->pdata[i]);
    g_ptr_array_unref(lines);
}

static void write_code(const char *untrusted, GString *out)
{
    g_autofree char *name = text_printable(untrusted);
    g_autoptr(GString) code = g_string_new(name);
    g_string_replace(code, "\\|", "\\ |", 0); /* or its backslash would undo ours */
    g_string_replace(code, "|", "\\|", 0);
    g_autoptr(GString) fence = g_string_new("`");
    while (strstr(name, fence->str))
        g_string_append_c(fence, '`');
    const char *space = fence->len > 1 ? " " : "";
    if (*name)
        g_string_append_printf(out, " %s%s%s%s%s", fence->str, space, code->str, space, fence->str);
    g_string_append(out, " |");
}

static void write_cell(const struct function *function, GString *out)
{
    g_autofree char *name = summary_function_name(function);
    write_code(name, out);
}

static void write_indented(GString *text, GString *out)
{
    g_string_truncate(text, text->len - (text->len > 0));
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(out, "%s%s\n", **line ? "    " : "", *line);
}

static void write_digest(const struct analysis *analysis, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    digest_write_text(analysis->digest, DIGEST_ROWS, DIGEST_NAME_WIDTH, text);
    write_indented(text, out);
}

static void write_outline(const struct analysis *analysis, GString *out)
{
    g_autoptr(GString) text = g_string_new("\n");
    view_write_text(analysis, text);
    g_string_append_printf(out, "\n### %s\n",
                           analysis->view == VIEW_TREE ? "Call tree" : "Callers");
    write_indented(text, out);
}

/* The columns on the right are figures, which need no quoting; a unit may come from a file. */
static void write_tasks(const struct analysis *analysis, GString *out)
{
    OWNED(view_table) table = view_table_new(analysis);
    const char *alignments = table->alignments->str;
    for (guint i = 0; i < table->rows->len; i++) {
        char **cells = table->rows->pdata[i];
        g_string_append(out, "\n|");
        for (size_t j = 0; alignments[j]; j++) {
            bool is_plain =
                i ? alignments[j] == 'r' : !cells[j][strspn(cells[j], G_CSET_a_2_z " ")];
            if (is_plain)
                g_string_append_printf(out, " %s |", g_strstrip(cells[j]));
            else
                write_code(cells[j], out);
        }
        g_string_append(out, i ? "" : "\n|");
        for (size_t j = 0; !i && alignments[j]; j++)
            g_string_append(out, alignments[j] == 'r' ? "--:|" : "---|");
    }
    g_string_append_c(out, '\n');
}

static void write_highlights(const struct analysis *analysis, GString *out)
{
    if (analysis->highlights->len)
        g_string_append(out, "\n| total | self | function | called from |\n|--:|--:|---|---|\n");
    for (guint i = 0; i < analysis->highlights->len; i++) {
        const struct highlight *row = &g_array_index(analysis->highlights, struct highlight, i);
        g_string_append_printf(out, "| %s | %s |",
                               word_percent(row->function->total / analysis->total).text,
                               word_percent(row->function->self / analysis->total).text);
        write_cell(row->function, out);
        write_cell(row->caller, out);
        g_string_append_c(out, '\n');
    }
}

void markdown_write(const struct analysis *analysis, GString *out)
{
    g_string_append(out, "## Profile\n\n");
    write_block(summary_lines(analysis), out);
    if (analysis->view == VIEW_TOP && profile_mode(analysis->profile)->kind != MODE_CPU)
        write_digest(analysis, out);
    else if (analysis->view == VIEW_TOP || analysis->total <= 0)
        write_highlights(analysis, out);
    else if (view_is_outline(analysis->view))
        write_outline(analysis, out);
    else
        write_tasks(analysis, out);
    if (analysis->profile->warnings->len) {
        g_string_append(out, "\n### Warnings\n\n");
        write_block(summary_warning_lines(analysis->profile, G_MAXUINT), out);
    }
}
