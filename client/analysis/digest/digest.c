#include "analysis/digest/event_loops.h"
#include "analysis/digest/parts.h"
#include "base/sorted.h"
#include "base/text.h"
#include "terminal/table.h"

enum {
    BAR_CHARACTERS = 30,
    MAX_COLUMNS = 8,
    PAGE_ROWS = 12,
    MAX_MARKS = 2000,
};

static void clear_row(void *element)
{
    struct digest_row *row = element;
    g_strfreev(row->cells);
    json_decref(row->facts);
}

static void free_table(void *element)
{
    struct digest_table *table = element;
    g_array_unref(table->rows);
    g_free(table->title);
    g_free(table);
}

static const struct digest_row *row_of(const struct digest_table *table, guint index)
{
    return &g_array_index(table->rows, struct digest_row, index);
}

/* Those closer than a screen could show become one. */
static void merge_marks(GArray *marks, uint64_t duration_ns)
{
    g_array_sort(marks, sorted_compare);
    struct digest_mark *all = (struct digest_mark *)marks->data;
    guint n_kept = 0;
    for (guint i = 0; i < marks->len; i++) {
        if (n_kept && all[i].from_ns <= all[n_kept - 1].to_ns + duration_ns / MAX_MARKS)
            all[n_kept - 1].to_ns = MAX(all[n_kept - 1].to_ns, all[i].to_ns);
        else
            all[n_kept++] = all[i];
    }
    g_array_set_size(marks, MIN(n_kept, MAX_MARKS));
}

struct digest *digest_new(struct profile *profile, const struct function_table *functions)
{
    static digest_make_fn *const makers[] = {
        [MODE_WALL] = digest_make_waits,
        [MODE_OFFCPU] = digest_make_waits,
        [MODE_LOCKS] = digest_make_locks,
        [MODE_MEMORY] = digest_make_memory,
        [MODE_ALLOC] = digest_make_memory,
        [MODE_LATENCY] = digest_make_latency,
        [MODE_STACKS] = NULL,
    };
    struct digest *digest = g_new0(struct digest, 1);
    digest->lines = g_ptr_array_new_with_free_func(g_free);
    digest->tables = g_ptr_array_new_with_free_func(free_table);
    digest->facts = json_object();
    digest->marks = g_array_new(false, false, sizeof(struct digest_mark));
    enum mode_kind kind = profile_mode(profile)->kind;
    if (!makers[kind])
        return digest;
    OWNED(places) places = places_new(profile, functions);
    makers[kind](&(struct digest_source){profile, places, digest});
    merge_marks(digest->marks, profile->duration_ns);
    if (kind == MODE_WALL || kind == MODE_OFFCPU)
        event_loops_warn(profile, functions);
    return digest;
}

void digest_free(struct digest *digest)
{
    g_ptr_array_unref(digest->lines);
    g_ptr_array_unref(digest->tables);
    json_decref(digest->facts);
    g_array_unref(digest->marks);
    g_free(digest);
}

void digest_say(struct digest *digest, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(digest->lines, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

struct digest_table *digest_add_table(struct digest *digest, struct digest_table table)
{
    table.title = g_strdup(table.title);
    table.rows = g_array_new(false, false, sizeof(struct digest_row));
    g_array_set_clear_func(table.rows, clear_row);
    g_ptr_array_add(digest->tables, g_memdup2(&table, sizeof table));
    return digest->tables->pdata[digest->tables->len - 1];
}

void digest_add_row(struct digest_table *table, const char *const *cells, double share,
                    json_t *facts)
{
    struct digest_row row = {g_new0(char *, strlen(table->alignments) + 1), share, facts};
    for (size_t i = 0; table->alignments[i]; i++)
        row.cells[i] = g_strdup(cells[i]);
    g_array_append_val(table->rows, row);
    g_array_set_size(table->rows, MIN(table->rows->len, DIGEST_MAX_ROWS));
}

void digest_mark(struct digest *digest, uint64_t from_ns, uint64_t length_ns)
{
    g_array_append_vals(digest->marks, &(struct digest_mark){from_ns, from_ns + length_ns}, 1);
}

static void add_cells(struct table *text, const char *const *cells, size_t count, double share)
{
    const char *all[MAX_COLUMNS];
    memcpy(all, cells, count * sizeof *cells);
    g_autofree char *bar =
        g_strnfill(share > 0 ? (size_t)(MIN(share, 1) * (BAR_CHARACTERS - 1)) + 1 : 0, '#');
    all[count] = bar;
    table_add_row(text, all);
}

void digest_write_text(const struct digest *digest, size_t most_rows, size_t name_width,
                       GString *out)
{
    for (guint i = 0; i < digest->tables->len; i++) {
        const struct digest_table *table = digest->tables->pdata[i];
        if (!table->rows->len)
            continue;
        g_autofree char *title = text_printable(table->title);
        g_autofree char *alignments = g_strconcat(table->alignments, "l", NULL);
        OWNED(table) text = table_new(alignments, name_width);
        add_cells(text, table->headings, strlen(table->alignments), 0);
        for (guint j = 0; j < table->rows->len && (j < most_rows || table->is_chart); j++)
            add_cells(text, (const char *const *)row_of(table, j)->cells, strlen(table->alignments),
                      table->is_chart ? row_of(table, j)->share : 0);
        g_string_append_printf(out, "\n%s\n", title);
        table_write(text, out);
    }
}

void digest_add_json(const struct digest *digest, json_t *document)
{
    json_object_update(document, digest->facts);
    for (guint i = 0; i < digest->tables->len; i++) {
        const struct digest_table *table = digest->tables->pdata[i];
        json_t *rows = json_array();
        for (guint j = 0; j < table->rows->len; j++)
            json_array_append(rows, row_of(table, j)->facts);
        json_object_set_new(document, table->key, rows);
    }
}

static json_t *list_texts(const char *const *texts, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        g_autofree char *text = text_printable(texts[i]);
        json_array_append_new(list, json_string(text));
    }
    return list;
}

static json_t *table_for_page(const struct digest_table *table)
{
    size_t n_columns = strlen(table->alignments);
    json_t *rows = json_array();
    for (guint i = 0; i < table->rows->len && (i < PAGE_ROWS || table->is_chart); i++)
        json_array_append_new(
            rows, json_pack("{so so}", "cells",
                            list_texts((const char *const *)row_of(table, i)->cells, n_columns),
                            "share", json_real_or_null(row_of(table, i)->share)));
    return json_pack("{so ss so so}", "title", json_text(table->title), "alignments",
                     table->alignments, "headings", list_texts(table->headings, n_columns), "rows",
                     rows);
}

json_t *digest_for_page(const struct digest *digest)
{
    json_t *tables = json_array();
    for (guint i = 0; i < digest->tables->len; i++)
        if (((const struct digest_table *)digest->tables->pdata[i])->rows->len)
            json_array_append_new(tables, table_for_page(digest->tables->pdata[i]));
    json_t *marks = json_array();
    for (guint i = 0; i < digest->marks->len; i++) {
        struct digest_mark mark = g_array_index(digest->marks, struct digest_mark, i);
        json_array_append_new(marks, json_pack("[II]", digest_us((double)mark.from_ns),
                                               digest_us((double)mark.to_ns)));
    }
    return json_pack("{so so so ss?}", "lines",
                     list_texts((const char *const *)digest->lines->pdata, digest->lines->len),
                     "tables", tables, "marks", marks, "mark_label", digest->mark_label);
}
