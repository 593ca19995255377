/* path_set.h: paths of functions, each once. A path is a number, and path 0 is the empty one. */
#pragma once

#include "analysis/function_table.h"

/* The last step of a path. */
struct path {
    uint32_t parent;
    uint32_t function;
};

struct path_set;
struct path_set *path_set_new(void);
void path_set_free(struct path_set *set);
DEFINE_OWNED(path_set);

/* The path that is one function longer, which is added if it is new. */
uint32_t path_set_extend(struct path_set *set, uint32_t parent, uint32_t function);
uint32_t path_set_size(const struct path_set *set);
const struct path *path_set_all(const struct path_set *set);

/* Renumbers the paths, so that each is followed by all that extend it, and siblings are in order of
 * name. Gives the new number of each, for g_free. None can be added afterwards. */
uint32_t *path_set_sort(struct path_set *set, const struct function_table *functions);
