#include "web/page/excerpts.h"

#include "annotate/source_finder.h"
#include "web/page/literal.h"

enum {
    CONTEXT = 8, /* lines on each side, as in source_tab.js */
    TAB_WIDTH = 4,
    LONGEST_LINE = 400, /* characters */
};

struct excerpt {
    const char *file;
    const struct source_text *text;
    bool is_kept[]; /* for each line */
};

static void write_line(const char *line, GString *out)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (size_t column = 0; *line && column < LONGEST_LINE; line = g_utf8_next_char(line)) {
        if (*line == '\t') {
            do
                g_string_append_c(spaced, ' ');
            while (++column % TAB_WIDTH);
        } else {
            g_string_append_unichar(spaced, g_utf8_get_char(line));
            column++;
        }
    }
    literal_text(NULL, *line ? g_string_append(spaced, "…")->str : spaced->str, out);
}

static void write_excerpt(const struct excerpt *excerpt, GString *out)
{
    const struct source_text *text = excerpt->text;
    literal_open(NULL, '{', out);
    literal_text("file", excerpt->file, out);
    literal_text("path", text->path, out);
    literal_open("runs", '[', out);
    for (size_t i = 0; i < text->n_lines; i++) {
        if (!excerpt->is_kept[i])
            continue;
        literal_open(NULL, '[', out);
        literal_number(NULL, (double)i + 1, out);
        for (; i < text->n_lines && excerpt->is_kept[i]; i++)
            write_line(text->lines[i], out);
        literal_close(']', out);
    }
    literal_close(']', out);
    literal_close('}', out);
}

static void keep_line(GPtrArray *excerpts, GHashTable *by_file, const struct profile_line *line,
                      const struct source_text *text)
{
    struct excerpt *excerpt = g_hash_table_lookup(by_file, line->file);
    if (!excerpt) {
        excerpt = g_malloc0(sizeof *excerpt + text->n_lines * sizeof(bool));
        excerpt->file = line->file;
        excerpt->text = text;
        g_hash_table_insert(by_file, (char *)line->file, excerpt);
        g_ptr_array_add(excerpts, excerpt);
    }
    size_t end = MIN((size_t)line->line + CONTEXT, text->n_lines);
    for (size_t i = line->line > CONTEXT ? line->line - CONTEXT - 1 : 0; i < end; i++)
        excerpt->is_kept[i] = true;
}

void excerpts_write(const struct profile *profile, const struct subset *locations, GString *out)
{
    g_autoptr(GPtrArray) excerpts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; profile->sources && i < locations->length; i++) {
        const struct profile_location *location = profile_location(profile, locations->members[i]);
        for (uint32_t j = 0; j < location->n_lines; j++) {
            const struct profile_line *line = profile_line(profile, location->first_line + j);
            const struct source_text *text =
                line->line ? source_finder_find(profile->sources, line->file) : NULL;
            if (text)
                keep_line(excerpts, by_file, line, text);
        }
    }
    literal_open("sources", '[', out);
    for (guint i = 0; i < excerpts->len; i++)
        write_excerpt(excerpts->pdata[i], out);
    literal_close(']', out);
}
