/* annotation_text.c: an annotation for people. Its shares are of the function's total. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "annotate/annotation.h"
#include "base/sorted.h"
#include "export/summary.h"
#include "terminal/table.h"
#include "terminal/wording.h"

enum {
    MAX_CELL_WIDTH = 100,
    N_LINES_RANKED = 10,
    N_BLOCKS_SHOWN = 5,
    N_AROUND = 3,     /* rows on each side of one with a cost */
    SHORT_BLOCK = 40, /* instructions, all of which are shown */
    TAB_WIDTH = 4,
};

#define NOTABLE_SHARE 0.005
#define NOTABLE_CALLEE_SHARE 0.05 /* of its line */

struct writer {
    const struct annotation *annotation;
    const struct function_costs *costs;
    bool lists_all;
    bool has_left_out;
    GString *out;
};

static void leave_gap(const struct writer *w)
{
    g_string_append_c(w->out, '\n');
}

static struct word share_of(const struct writer *w, double weight)
{
    struct word word = {""};
    if (weight > 0)
        g_snprintf(word.text, sizeof word.text, "%.1f%%", 100 * weight / w->costs->cost.total);
    return word;
}

static bool is_notable(const struct writer *w, const struct cost *cost)
{
    return cost->total >= NOTABLE_SHARE * w->costs->cost.total;
}

static char *place_of(const struct line_cost *line)
{
    return line->line ? g_strdup_printf("%s:%u", basename(line->file), line->line)
                      : g_strdup("no line");
}

static char *without_tabs(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (; text && *text; text++) {
        if (*text == '\t')
            g_string_append_printf(plain, "%*s", TAB_WIDTH - (int)(plain->len % TAB_WIDTH), "");
        else
            g_string_append_c(plain, *text);
    }
    return g_string_free(plain, false);
}

static char *callee_of(const struct line_cost *line)
{
    const struct callee_cost *callee = line->callees->len ? line->callees->pdata[0] : NULL;
    /* Any hot line is interrupted now and then, which says nothing about it. */
    if (!callee || callee->cost.total < NOTABLE_CALLEE_SHARE * line->cost.total)
        return g_strdup("");
    g_autofree char *name = summary_function_name(callee->function);
    return g_strconcat(name, callee->is_inlined ? " (inlined)" : "",
                       line->callees->len > 1 ? ", …" : "", NULL);
}

static void write_heading(const struct writer *w)
{
    const struct analysis *analysis = w->annotation->analysis;
    const struct function *function = w->costs->function;
    const struct cost *cost = &w->costs->cost;
    wording_add_line(w->out, "%s  %s%s", function->name, function->module->path,
                     function->has_own_frame ? "" : "  (always inlined)");
    g_autofree char *inlined =
        cost->inlined > 0 ? g_strdup_printf(", %s in code inlined into it",
                                            word_percent(cost->inlined / analysis->total).text)
                          : g_strdup("");
    wording_add_line(
        w->out, "%s total, %s self%s, of %s %s", word_percent(cost->total / analysis->total).text,
        word_percent(cost->self / analysis->total).text, inlined,
        word_count((uint64_t)llround(analysis->total)).text, analysis->profile->series->unit);
    if (analysis->profile->filter)
        wording_add_line(w->out, "Filtered by %s", analysis->profile->filter);
    for (guint i = 0; i < analysis->profile->notes->len; i++)
        wording_add_line(w->out, "Note: %s", (const char *)analysis->profile->notes->pdata[i]);
}

static void write_ranking(struct writer *w)
{
    const GPtrArray *lines = w->costs->lines;
    bool has_text = g_hash_table_size(w->annotation->sources);
    guint n_shown = w->lists_all ? lines->len : MIN(lines->len, N_LINES_RANKED);
    w->has_left_out |= n_shown < lines->len;
    OWNED(table) table = table_new("rrlll", MAX_CELL_WIDTH);
    table_add_row(table, (const char *[]){"total", "self", "line", has_text ? "source" : "calls",
                                          has_text ? "calls" : ""});
    for (guint i = 0; i < n_shown; i++) {
        const struct line_cost *line = lines->pdata[i];
        g_autofree char *place = place_of(line);
        g_autofree char *callee = callee_of(line);
        g_autofree char *text =
            g_strstrip(without_tabs(annotation_source_line(w->annotation, line->file, line->line)));
        table_add_row(table, (const char *[]){share_of(w, line->cost.total).text,
                                              share_of(w, line->cost.self).text, place,
                                              has_text ? text : callee, has_text ? callee : ""});
    }
    leave_gap(w);
    wording_add_line(w->out, "Hottest lines, as shares of its total:");
    table_write(table, w->out);
}

static int by_place(const void *left, const void *right)
{
    const struct line_cost *a = *(const struct line_cost *const *)left;
    const struct line_cost *b = *(const struct line_cost *const *)right;
    int order = strcmp(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

/* `lines` are those of one file, rising. */
static void write_source(struct writer *w, struct line_cost *const *lines, size_t n_lines)
{
    const struct source_text *text = g_hash_table_lookup(w->annotation->sources, lines[0]->file);
    if (!text)
        return;
    OWNED(table) table = table_new("rrrl", MAX_CELL_WIDTH);
    table_add_row(table, (const char *[]){"total", "self", "line", "source"});
    size_t done = 0;
    for (size_t i = 0, next = 0; i < n_lines; i++) {
        size_t first = lines[i]->line > N_AROUND ? lines[i]->line - N_AROUND : 1;
        if (w->lists_all)
            first = done ? done : MIN(first, lines[i]->start_line ? lines[i]->start_line : first);
        if (done && first > done + 1)
            table_add_row(table, (const char *[]){"", "", "…", ""});
        size_t last = MIN((size_t)lines[i]->line + N_AROUND, text->n_lines);
        for (size_t number = MAX(first, done + 1); number <= last; done = number++) {
            struct cost cost = {0};
            if (next < n_lines && lines[next]->line == number)
                cost = lines[next++]->cost;
            g_autofree char *digits = g_strdup_printf("%zu", number);
            g_autofree char *plain = without_tabs(text->lines[number - 1]);
            table_add_row(table, (const char *[]){share_of(w, cost.total).text,
                                                  share_of(w, cost.self).text, digits, plain});
        }
    }
    leave_gap(w);
    wording_add_line(w->out, "In %s:", text->path);
    table_write(table, w->out);
}

static void write_sources(struct writer *w)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, w->costs->lines, NULL, NULL);
    g_ptr_array_sort(sorted, by_place);
    struct line_cost **lines = (struct line_cost **)sorted->pdata;
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        while (end < sorted->len && lines[end]->file == lines[first]->file)
            end++;
        write_source(w, lines + first, end - first);
    }
}

static void add_instruction(const struct writer *w, struct table *table,
                            const struct code_block *block, const struct code_row *row)
{
    const struct decoded *one = row->instruction;
    g_autofree char *address = g_strdup_printf("%" PRIx64, block->address + one->position);
    g_autofree char *bytes = code_block_bytes(block, one);
    g_autofree char *text = !one->text    ? g_strconcat("(bytes) ", bytes, NULL)
                            : row->callee ? g_strdup_printf("%s <%s>", one->text, row->callee)
                                          : g_strdup(one->text);
    g_autofree char *place = row->line && row->line->line ? place_of(row->line) : g_strdup("");
    table_add_row(table, (const char *[]){share_of(w, row->cost.total).text,
                                          share_of(w, row->cost.self).text, address, text, place});
}

static bool is_near_cost(const struct writer *w, const struct code_block *block, guint index)
{
    for (guint i = index > N_AROUND ? index - N_AROUND : 0;
         i <= index + N_AROUND && i < block->instructions->len; i++)
        if (is_notable(w, &block->rows[i].cost))
            return true;
    return false;
}

static void write_block(struct writer *w, const struct code_block *block)
{
    OWNED(table) table = table_new("rrrll", MAX_CELL_WIDTH);
    table_add_row(table, (const char *[]){"total", "self", "address", "instruction", "line"});
    bool is_whole = w->lists_all || block->instructions->len <= SHORT_BLOCK;
    bool is_in_gap = false;
    for (guint i = 0; i < block->instructions->len; i++) {
        bool is_shown = is_whole || is_near_cost(w, block, i);
        if (is_shown)
            add_instruction(w, table, block, &block->rows[i]);
        else if (!is_in_gap)
            table_add_row(table, (const char *[]){"", "", "…", "", ""});
        is_in_gap = !is_shown;
        w->has_left_out |= is_in_gap;
    }
    leave_gap(w);
    if (block->holder == w->costs->function)
        wording_add_line(w->out, "Instructions:");
    else
        wording_add_line(w->out, "Instructions, where it is inlined into %s:", block->holder->name);
    table_write(table, w->out);
}

void annotation_write_text(const struct annotation *a, bool lists_all, GString *out)
{
    struct writer w = {a, a->costs, lists_all, .out = out};
    const struct profile *profile = a->analysis->profile;
    const GPtrArray *lines = a->costs->lines;
    const GPtrArray *blocks = a->listing->blocks;
    bool has_lines = lines->len > 1 || (lines->len && ((struct line_cost *)lines->pdata[0])->line);
    write_heading(&w);
    if (has_lines) {
        write_ranking(&w);
        write_sources(&w);
    }
    guint n_shown = lists_all ? blocks->len : MIN(blocks->len, N_BLOCKS_SHOWN);
    for (guint i = 0; i < n_shown; i++)
        write_block(&w, blocks->pdata[i]);

    if (has_lines || blocks->len) {
        leave_gap(&w);
        wording_add_line(
            out, "A sample lands a little after its cause (skid): suspect the instruction, or the "
                 "line, that ran just before a hot one.");
    }
    if (w.has_left_out || n_shown < blocks->len)
        wording_add_line(out, "--all lists what was left out.");
    if (has_lines && !source_finder_has_folders(profile->sources))
        wording_add_line(out, "--source-dir DIR shows the text of the lines.");
    summary_write_warnings(profile, G_MAXUINT, out);
}
