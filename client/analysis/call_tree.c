#include "analysis/call_tree.h"

#include <string.h>

#include "base/pair_map.h"
#include "base/sorted.h"

struct builder {
    const struct profile *profile;
    struct function_table *functions;
    GArray *nodes;            /* each after its parent */
    struct pair_map children; /* (parent, function) to node */
    struct pair_map leaves;   /* (group node, stack) to node */
    struct pair_map groups;   /* (process, is cut) to node plus one */
    GArray *unplaced;         /* scratch: stacks */
    bool by_container;
    bool by_host;
};

static uint32_t child_of(struct builder *b, uint32_t parent, uint32_t function)
{
    uint32_t child = pair_map_get(&b->children, parent, function);
    if (!child) {
        child = b->nodes->len;
        struct call_node node = {function, parent,
                                 .depth = call_tree_node(b->nodes, parent)->depth + 1};
        g_array_append_val(b->nodes, node);
        pair_map_put(&b->children, parent, function, child);
    }
    return child;
}

static uint32_t group_under(struct builder *b, uint32_t parent, enum function_kind kind,
                            const char *name)
{
    return child_of(b, parent, function_table_group(b->functions, kind, name));
}

char *call_tree_container_label(const struct profile_target *target, bool by_host)
{
    return g_strconcat(by_host ? target->host : "", by_host ? "/" : "",
                       target->container.id ? target->container.name : "[host]", NULL);
}

static uint32_t group_of(struct builder *b, const struct profile_sample *sample)
{
    uint32_t index = profile_thread(b->profile, sample->thread)->process;
    bool is_cut = profile_walk_is_cut(sample->walk);
    uint32_t node = pair_map_get(&b->groups, index, is_cut);
    if (node)
        return node - 1;
    const struct profile_process *process = profile_process(b->profile, index);
    g_autofree char *label = call_tree_container_label(process->stint->target, b->by_host);
    if (b->by_container || b->by_host)
        node = group_under(b, node, FUNCTION_CONTAINER, label);
    if (*process->name)
        node = group_under(b, node, FUNCTION_PROCESS, process->name);
    if (is_cut)
        node = group_under(b, node, FUNCTION_TRUNCATED, "[truncated]");
    pair_map_put(&b->groups, index, is_cut, node + 1);
    return node;
}

static uint32_t leaf_of(struct builder *b, uint32_t group, uint32_t stack)
{
    uint32_t node = 0;
    for (; stack && !(node = pair_map_get(&b->leaves, group, stack));
         stack = profile_stack(b->profile, stack)->parent)
        g_array_append_val(b->unplaced, stack);
    node = stack ? node : group;

    for (guint i = b->unplaced->len; i-- > 0;) {
        stack = g_array_index(b->unplaced, uint32_t, i);
        size_t count;
        const uint32_t *functions =
            function_table_at(b->functions, profile_stack(b->profile, stack)->location, &count);
        while (count--)
            node = child_of(b, node, functions[count]);
        pair_map_put(&b->leaves, group, stack, node);
    }
    g_array_set_size(b->unplaced, 0);
    return node;
}

static int compare_siblings(const void *left, const void *right, void *context)
{
    const struct builder *b = context;
    const struct call_node *x = call_tree_node(b->nodes, *(const uint32_t *)left);
    const struct call_node *y = call_tree_node(b->nodes, *(const uint32_t *)right);
    return x->parent != y->parent ? COMPARE(x->parent, y->parent)
                                  : strcmp(function_table_get(b->functions, x->function)->name,
                                           function_table_get(b->functions, y->function)->name);
}

/* Without recursion, since a stack can be thousands deep. */
static GArray *in_preorder(struct builder *b)
{
    guint n = b->nodes->len;
    g_autofree uint32_t *n_below = g_new0(uint32_t, n);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = n - 1; i > 0; i--) {
        const struct call_node *node = call_tree_node(b->nodes, i);
        call_tree_node(b->nodes, node->parent)->total += node->total;
        n_below[node->parent] += n_below[i] + 1;
        g_array_append_val(order, i);
    }
    g_array_sort_with_data(order, compare_siblings, b);

    GArray *tree = g_array_set_size(g_array_new(false, false, sizeof(struct call_node)), n);
    *call_tree_node(tree, 0) = *call_tree_node(b->nodes, 0);
    g_autofree uint32_t *place = g_new0(uint32_t, n);
    g_autofree uint32_t *n_placed = g_new0(uint32_t, n);
    for (guint k = 0; k < order->len; k++) {
        uint32_t i = g_array_index(order, uint32_t, k);
        struct call_node node = *call_tree_node(b->nodes, i);
        place[i] = place[node.parent] + 1 + n_placed[node.parent];
        n_placed[node.parent] += n_below[i] + 1;
        node.parent = place[node.parent];
        *call_tree_node(tree, place[i]) = node;
    }
    return tree;
}

/* A recursive function's total counts each sample once. */
static void add_up_functions(const GArray *tree, struct function_table *functions)
{
    g_autofree uint32_t *n_open = g_new0(uint32_t, function_table_size(functions));
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        for (uint32_t left = i - 1; left != node->parent; left = call_tree_node(tree, left)->parent)
            n_open[call_tree_node(tree, left)->function]--;
        struct function *function = function_table_get(functions, node->function);
        function->self += node->self;
        if (!n_open[node->function]++)
            function->total += node->total;
    }
}

static bool holds_several_containers(const struct profile *profile)
{
    for (guint i = 1; i < profile->targets->len; i++) {
        const struct profile_target *first = profile->targets->pdata[0];
        const struct profile_target *other = profile->targets->pdata[i];
        if (profile_container_key(&other->container) != profile_container_key(&first->container))
            return true;
    }
    return false;
}

GArray *call_tree_build(const struct profile *profile, struct weights weights,
                        struct function_table *functions)
{
    struct builder b = {
        .profile = profile,
        .functions = functions,
        .nodes = g_array_new(false, false, sizeof(struct call_node)),
        .unplaced = g_array_new(false, false, sizeof(uint32_t)),
        .by_container = holds_several_containers(profile),
        .by_host = profile_has_several_hosts(profile),
    };
    struct call_node root = {.function = function_table_group(functions, FUNCTION_ROOT, "all")};
    g_array_append_val(b.nodes, root);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        uint32_t index = leaf_of(&b, group_of(&b, sample), sample->stack);
        struct call_node *leaf = call_tree_node(b.nodes, index);
        leaf->total = leaf->self += weights_apply(weights, sample);
    }
    GArray *tree = in_preorder(&b);
    add_up_functions(tree, functions);

    g_array_unref(b.nodes);
    g_array_unref(b.unplaced);
    pair_map_clear(&b.children);
    pair_map_clear(&b.leaves);
    pair_map_clear(&b.groups);
    return tree;
}
