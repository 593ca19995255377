/* call_tree.h: a profile's stacks merged by function, under container (where there are several),
 * process, and "[truncated]" for those that are cut. */
#pragma once

#include "analysis/function_table.h"
#include "analysis/weights.h"

struct call_node {
    uint32_t function;
    uint32_t parent;
    uint32_t depth;
    double self;
    double total;
};

/* Gives an array of struct call_node. The root is first, each node is followed by all below it,
 * and siblings are in order of name, with code before groups. Fills in each function's self and
 * total. */
GArray *call_tree_build(const struct profile *profile, struct weights weights,
                        struct function_table *functions);

/* "NAME", "[host]" or "HOST/NAME", for g_free. */
char *call_tree_container_label(const struct profile_target *target, bool by_host);

static inline struct call_node *call_tree_node(const GArray *tree, size_t index)
{
    return &g_array_index(tree, struct call_node, index);
}
