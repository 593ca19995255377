/* sheet.h: counts as they are shown: a total, and rows that add up to it. */
#pragma once

#include "counts/counts.h"

enum breakdown {
    BREAKDOWN_NONE,
    BREAKDOWN_CONTAINER,
    BREAKDOWN_PROCESS,
    BREAKDOWN_THREAD,
};

struct sheet_row {
    struct count_row who;   /* without its sums */
    struct figure *figures; /* one for each counter */
};

struct sheet {
    const struct counts *counts;
    size_t n_counters;
    enum breakdown breakdown;
    uint64_t duration_ns;
    struct figure *total;
    GArray *rows; /* of struct sheet_row, the greatest first */
};

/* These borrow the counts. */
struct sheet *sheet_new(const struct counts *counts, enum breakdown breakdown);
/* Of one host's recent readings, and by container at most. */
struct sheet *sheet_new_recent(const struct counts *counts, enum breakdown breakdown,
                               const char *host, uint64_t duration_ns);
void sheet_free(struct sheet *sheet);
DEFINE_OWNED(sheet);

static inline struct sheet_row *sheet_row(const struct sheet *sheet, size_t index)
{
    return &g_array_index(sheet->rows, struct sheet_row, index);
}

/* The share of the time for which it was counted. */
double figure_running(const struct figure *figure);
/* NAN unless it was counted. */
double figure_value(const struct figure *figure);
