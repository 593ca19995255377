/* span_index.h: ranges of addresses, each with a value, in a GArray of struct span. */
#pragma once

#include "base/sorted.h"

struct span {
    uint64_t start;
    uint64_t end;
    uint64_t value;
};

static inline GArray *span_index_new(void)
{
    return g_array_new(false, false, sizeof(struct span));
}

static inline void span_index_add(GArray *spans, uint64_t start, uint64_t end, uint64_t value)
{
    struct span span = {start, end, value};
    if (start < end)
        g_array_append_val(spans, span);
}

static inline void span_index_sort(GArray *spans)
{
    g_array_sort(spans, sorted_compare);
}

/* In a sorted index, the span that holds the address and starts last; of several that start
 * together, the first added. NULL if there is none. */
static inline const struct span *span_index_find(GArray *spans, uint64_t address)
{
    enum {
        MAX_OVERLAP = 256
    };
    const struct span *best = NULL;
    size_t after = sorted_count_up_to(spans, address);
    for (size_t back = 1; back <= MIN(after, MAX_OVERLAP); back++) {
        const struct span *span = &g_array_index(spans, struct span, after - back);
        if (best && span->start != best->start)
            break;
        if (address < span->end)
            best = span;
    }
    return best;
}
