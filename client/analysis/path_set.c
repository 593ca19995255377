#include "analysis/path_set.h"

#include <string.h>

#include "base/pair_map.h"

struct path_set {
    GArray *paths;           /* each after its parent */
    struct pair_map numbers; /* by parent and function */
};

struct path_set *path_set_new(void)
{
    struct path_set *set = g_new0(struct path_set, 1);
    set->paths = g_array_set_size(g_array_new(false, true, sizeof(struct path)), 1);
    return set;
}

void path_set_free(struct path_set *set)
{
    if (!set)
        return;
    g_array_unref(set->paths);
    pair_map_clear(&set->numbers);
    g_free(set);
}

uint32_t path_set_extend(struct path_set *set, uint32_t parent, uint32_t function)
{
    uint32_t number = pair_map_get(&set->numbers, parent, function);
    if (!number) {
        number = set->paths->len;
        g_array_append_vals(set->paths, &(struct path){parent, function}, 1);
        pair_map_put(&set->numbers, parent, function, number);
    }
    return number;
}

uint32_t path_set_size(const struct path_set *set)
{
    return set->paths->len;
}

const struct path *path_set_all(const struct path_set *set)
{
    return (const struct path *)set->paths->data;
}

static int by_name(const void *left, const void *right, void *functions)
{
    return strcmp(function_table_get(functions, *(const uint32_t *)left)->name,
                  function_table_get(functions, *(const uint32_t *)right)->name);
}

/* Gives where each path begins among those that extend its parent. There are far fewer functions
 * than paths, so it is they that are sorted, each with a list of the paths that end in it. */
static uint32_t *find_offsets(const struct path_set *set, const struct function_table *functions)
{
    const struct path *paths = path_set_all(set);
    uint32_t n = path_set_size(set);
    g_autofree uint32_t *n_below = g_new0(uint32_t, n);
    g_autofree uint32_t *next = g_new0(uint32_t, n);
    g_autofree uint32_t *first = g_new0(uint32_t, function_table_size(functions) + 1);
    g_autoptr(GArray) used = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = n; i-- > 1;) {
        n_below[paths[i].parent] += n_below[i] + 1;
        next[i] = first[paths[i].function];
        first[paths[i].function] = i;
        if (!next[i])
            g_array_append_val(used, paths[i].function);
    }
    g_array_sort_with_data(used, by_name, (void *)functions);

    uint32_t *offsets = g_new0(uint32_t, n);
    g_autofree uint32_t *n_placed = g_new0(uint32_t, n);
    for (guint k = 0; k < used->len; k++) {
        for (uint32_t i = first[g_array_index(used, uint32_t, k)]; i; i = next[i]) {
            offsets[i] = n_placed[paths[i].parent];
            n_placed[paths[i].parent] += n_below[i] + 1;
        }
    }
    return offsets;
}

uint32_t *path_set_sort(struct path_set *set, const struct function_table *functions)
{
    pair_map_clear(&set->numbers);
    uint32_t *numbers = find_offsets(set, functions);
    g_autoptr(GArray) unsorted = g_array_copy(set->paths);
    for (uint32_t i = 1; i < unsorted->len; i++) {
        struct path path = g_array_index(unsorted, struct path, i);
        path.parent = numbers[path.parent];
        numbers[i] += path.parent + 1;
        g_array_index(set->paths, struct path, numbers[i]) = path;
    }
    return numbers;
}
