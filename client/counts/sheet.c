#include "counts/sheet.h"

#include <math.h>

#include "base/clock.h"
#include "base/sorted.h"

static void clear_row(void *row)
{
    g_free(((struct sheet_row *)row)->figures);
}

static struct sheet *sheet_begin(const struct counts *counts, enum breakdown breakdown,
                                 uint64_t duration_ns)
{
    struct sheet *sheet = g_new(struct sheet, 1);
    size_t n = counts->counters->len;
    *sheet = (struct sheet){counts,
                            n,
                            breakdown,
                            duration_ns,
                            g_new0(struct figure, n + 1),
                            g_array_new(false, false, sizeof(struct sheet_row))};
    g_array_set_clear_func(sheet->rows, clear_row);
    for (size_t i = 0; i < n; i++)
        sheet->total[i].state =
            *counts_counter(counts, i)->problem ? FIGURE_UNSUPPORTED : FIGURE_NOT_COUNTED;
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    g_array_unref(sheet->rows);
    g_free(sheet->total);
    g_free(sheet);
}

static struct sheet_row row_of(const struct sheet *sheet, const struct count_row *row)
{
    struct sheet_row shown = {*row, g_new0(struct figure, sheet->n_counters + 1)};
    shown.who.sums = NULL;
    for (size_t i = 0; i < sheet->n_counters; i++)
        shown.figures[i] = counts_figure(sheet->counts, row, i);
    return shown;
}

static void add_to_total(struct figure *total, const struct figure *part)
{
    total->raw += part->raw;
    total->enabled_ns += part->enabled_ns;
    total->running_ns += part->running_ns;
    if (part->state == FIGURE_COUNTED)
        total->value += part->value;
    if (part->state == FIGURE_LOST_COUNTER ||
        (part->state == FIGURE_COUNTED && total->state == FIGURE_NOT_COUNTED))
        total->state = part->state;
}

/* Leaves in `whole` what the rows from `first` on do not account for. Rows are estimated apart
 * from their whole when counters take turns, so they may have to shrink to fit it. */
static void take_rows_from(struct figure *whole, struct sheet *sheet, guint first, size_t counter)
{
    unsigned __int128 sum = 0;
    for (guint i = first; i < sheet->rows->len; i++) {
        struct figure *figure = &sheet_row(sheet, i)->figures[counter];
        figure->state = whole->state == FIGURE_COUNTED ? figure->state : whole->state;
        sum += figure->state == FIGURE_COUNTED ? figure->value : 0;
    }
    uint64_t all = whole->value;
    for (guint i = first; i < sheet->rows->len; i++) {
        struct figure *figure = &sheet_row(sheet, i)->figures[counter];
        if (figure->state != FIGURE_COUNTED)
            continue;
        if (sum > all)
            figure->value = (uint64_t)((unsigned __int128)figure->value * all / sum);
        whole->value -= figure->value;
        whole->raw = clock_since(figure->raw, whole->raw);
    }
}

/* Takes over the target's own row, which becomes its [other]. */
static void add_tasks(struct sheet *sheet, struct sheet_row other)
{
    guint first = sheet->rows->len;
    for (guint i = 0; i < sheet->counts->tasks->len; i++) {
        const struct count_row *task = sheet->counts->tasks->pdata[i];
        if (task->target == other.who.target) {
            struct sheet_row row = row_of(sheet, task);
            g_array_append_val(sheet->rows, row);
        }
    }
    bool is_empty = true;
    for (size_t i = 0; i < sheet->n_counters; i++) {
        take_rows_from(&other.figures[i], sheet, first, i);
        is_empty &= other.figures[i].state != FIGURE_COUNTED || !other.figures[i].value;
    }
    other.who.name = "[other]";
    if (is_empty)
        clear_row(&other);
    else
        g_array_append_val(sheet->rows, other);
}

static void add_target(struct sheet *sheet, const struct count_row *target)
{
    struct sheet_row row = row_of(sheet, target);
    for (size_t i = 0; i < sheet->n_counters; i++)
        add_to_total(&sheet->total[i], &row.figures[i]);
    if (sheet->breakdown == BREAKDOWN_NONE)
        clear_row(&row);
    else if (sheet->breakdown == BREAKDOWN_CONTAINER)
        g_array_append_val(sheet->rows, row);
    else
        add_tasks(sheet, row);
}

static int by_figures(const void *left, const void *right, void *context)
{
    const struct sheet *sheet = context;
    const struct sheet_row *a = left;
    const struct sheet_row *b = right;
    for (size_t i = 0; i < sheet->n_counters; i++)
        if (a->figures[i].value != b->figures[i].value)
            return COMPARE(b->figures[i].value, a->figures[i].value);
    return 0;
}

struct sheet *sheet_new(const struct counts *counts, enum breakdown breakdown)
{
    struct sheet *sheet = sheet_begin(counts, breakdown, counts->profile->duration_ns);
    for (guint i = 0; i < counts->targets->len; i++)
        add_target(sheet, counts->targets->pdata[i]);
    g_array_sort_with_data(sheet->rows, by_figures, sheet);
    return sheet;
}

struct sheet *sheet_new_recent(const struct counts *counts, enum breakdown breakdown,
                               const char *host, uint64_t duration_ns)
{
    struct sheet *sheet = sheet_begin(
        counts, breakdown == BREAKDOWN_CONTAINER ? breakdown : BREAKDOWN_NONE, duration_ns);
    for (guint i = 0; i < counts->recent->len; i++) {
        const struct count_row *row = counts->recent->pdata[i];
        if (row->target->host == host && row->sums->len)
            add_target(sheet, row);
    }
    return sheet;
}

double figure_running(const struct figure *figure)
{
    if (figure->state == FIGURE_UNSUPPORTED || figure->state == FIGURE_LOST_COUNTER)
        return NAN;
    return figure->enabled_ns ? MIN((double)figure->running_ns / (double)figure->enabled_ns, 1)
                              : figure->state == FIGURE_COUNTED;
}

double figure_value(const struct figure *figure)
{
    return figure->state == FIGURE_COUNTED ? (double)figure->value : NAN;
}
