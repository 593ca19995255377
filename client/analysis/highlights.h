/* highlights.h: the few functions that explain where the time goes: those that spend it
 * themselves, and those at which it divides. Wrappers that all of it passes through are left out.
 */
#pragma once

#include "analysis/call_tree.h"

struct highlight {
    const struct function *function;
    /* The named function outside the kernel that most of its time comes from, or NULL. */
    const struct function *caller;
};

/* An array of struct highlight, by total. */
GArray *highlights_pick(const GArray *tree, const struct function_table *functions);

/* All the code that was sampled, as an array of struct function: by self, then by total. */
GPtrArray *highlights_rank(const struct function_table *functions);
