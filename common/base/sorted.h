/* sorted.h: searches arrays of structs that begin with a uint64_t, and rise by it. */
#pragma once

#include "base/owned.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For g_array_sort. */
static inline int sorted_compare(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* How many elements begin with `key` or less. */
static inline size_t sorted_count_up_to(GArray *array, uint64_t key)
{
    size_t width = g_array_get_element_size(array);
    size_t low = 0;
    for (size_t high = array->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (*(const uint64_t *)(array->data + middle * width) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
