/* markdown.c: a profile to paste into an issue or a chat. All untrusted text is set as code. */
#include <string.h>

#include "export/format.h"
#include "export/summary.h"
#include "terminal/wording.h"

/* Takes over the lines. Unlike a fence, an indent cannot be ended by what it holds. */
static void write_block(GPtrArray *lines, GString *out)
{
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(out, "    %s\n", (const char *)lines->pdata[i]);
    g_ptr_array_unref(lines);
}

static void write_cell(const struct function *function, GString *out)
{
    g_autofree char *name = summary_function_name(function);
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

void markdown_write(const struct analysis *analysis, GString *out)
{
    g_string_append(out, "## Profile\n\n");
    write_block(summary_lines(analysis), out);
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
    if (analysis->profile->warnings->len) {
        g_string_append(out, "\n### Warnings\n\n");
        write_block(summary_warning_lines(analysis->profile, G_MAXUINT), out);
    }
}
