/* A profile's groups share most of their code. So the paths of code are merged and sorted once, and
 * each group's part of the tree is picked from them in that order, with no search. */
#include "analysis/call_tree.h"

#include "analysis/path_set.h"
#include "base/sorted.h"

struct builder {
    const struct profile *profile;
    struct weights weights;
    struct function_table *functions;
    struct path_set *groups;
    struct path_set *code;
    uint32_t *group_of; /* by group_key: its path plus one, or 0 if no sample has it */
    uint32_t *code_of;  /* by stack: its path, or 0 if no sample has it */
    GArray *unplaced;   /* scratch: stacks or paths */
    GArray *tree;
    bool by_container;
    bool by_host;
};

/* A sample, among those of its group. */
struct entry {
    uint32_t code;
    double weight;
};

/* ---- Paths ---- */

char *call_tree_container_label(const struct profile_target *target, bool by_host)
{
    return g_strconcat(by_host ? target->host : "", by_host ? "/" : "",
                       target->container.id ? target->container.name : "[host]", NULL);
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

static size_t group_key(const struct profile_sample *sample)
{
    return 2 * (size_t)sample->thread + profile_walk_is_cut(sample->walk);
}

static uint32_t group_under(const struct builder *b, uint32_t parent, enum function_kind kind,
                            const char *name)
{
    return path_set_extend(b->groups, parent, function_table_group(b->functions, kind, name));
}

static uint32_t add_group(const struct builder *b, const struct profile_sample *sample)
{
    const struct profile_process *process = profile_process_of(b->profile, sample);
    g_autofree char *label = call_tree_container_label(process->stint->target, b->by_host);
    uint32_t group = 0;
    if (b->by_container || b->by_host)
        group = group_under(b, group, FUNCTION_CONTAINER, label);
    if (*process->name)
        group = group_under(b, group, FUNCTION_PROCESS, process->name);
    if (profile_walk_is_cut(sample->walk))
        group = group_under(b, group, FUNCTION_TRUNCATED, "[truncated]");
    return group;
}

/* A stack comes after its parent, so one pass marks all the callers, and another adds them. */
static void add_code(const struct builder *b)
{
    const struct profile *profile = b->profile;
    for (guint i = profile->stacks->len; i-- > 1;)
        b->code_of[profile_stack(profile, i)->parent] |= b->code_of[i];
    b->code_of[0] = 0;
    for (guint i = 1; i < profile->stacks->len; i++) {
        if (!b->code_of[i])
            continue;
        const struct profile_stack *stack = profile_stack(profile, i);
        size_t count;
        const uint32_t *functions = function_table_at(b->functions, stack->location, &count);
        b->code_of[i] = b->code_of[stack->parent];
        while (count--)
            b->code_of[i] = path_set_extend(b->code, b->code_of[i], functions[count]);
    }
}

static void find_paths(const struct builder *b)
{
    const struct profile *profile = b->profile;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (!b->group_of[group_key(sample)])
            b->group_of[group_key(sample)] = add_group(b, sample) + 1;
        b->code_of[sample->stack] = 1;
    }
    add_code(b);

    g_autofree uint32_t *groups = path_set_sort(b->groups, b->functions);
    for (size_t i = 0; i < 2 * (size_t)profile->threads->len; i++)
        b->group_of[i] = b->group_of[i] ? groups[b->group_of[i] - 1] + 1 : 0;
    g_autofree uint32_t *code = path_set_sort(b->code, b->functions);
    for (guint i = 0; i < profile->stacks->len; i++)
        b->code_of[i] = code[b->code_of[i]];
}

/* Gives the samples in order of group, and fills in where each group's end. */
static struct entry *list_by_group(const struct builder *b, uint32_t *ends)
{
    const struct profile *profile = b->profile;
    for (guint i = 0; i < profile->samples->len; i++)
        ends[b->group_of[group_key(profile_sample(profile, i))]]++;
    for (uint32_t i = 1; i < path_set_size(b->groups); i++)
        ends[i] += ends[i - 1]; /* so far, where they start */
    struct entry *entries = g_new0(struct entry, profile->samples->len + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        entries[ends[b->group_of[group_key(sample)] - 1]++] =
            (struct entry){b->code_of[sample->stack], weights_apply(b->weights, sample)};
    }
    return entries;
}

/* ---- Nodes ---- */

static uint32_t add_node(GArray *tree, uint32_t parent, uint32_t function)
{
    struct call_node node = {function, parent, .depth = call_tree_node(tree, parent)->depth + 1};
    return g_array_append_val(tree, node)->len - 1;
}

/* `node_of` is by path of code. Its entry 0 is the present group, and any below that are stale. */
static uint32_t add_path(const struct builder *b, uint32_t *node_of, uint32_t path)
{
    const struct path *paths = path_set_all(b->code);
    for (; path && node_of[path] <= node_of[0]; path = paths[path].parent)
        g_array_append_val(b->unplaced, path);
    for (guint i = b->unplaced->len; i-- > 0;) {
        path = g_array_index(b->unplaced, uint32_t, i);
        node_of[path] = add_node(b->tree, node_of[paths[path].parent], paths[path].function);
    }
    g_array_set_size(b->unplaced, 0);
    return node_of[path];
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_nodes(const struct builder *b)
{
    uint32_t n_groups = path_set_size(b->groups);
    g_autofree uint32_t *ends = g_new0(uint32_t, n_groups + 1);
    g_autofree struct entry *entries = list_by_group(b, ends);
    g_autofree uint32_t *group_nodes = g_new0(uint32_t, n_groups);
    g_autofree uint32_t *node_of = g_new0(uint32_t, path_set_size(b->code));
    g_autofree double *sums = g_new0(double, path_set_size(b->code));
    g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0, at = 0; i < n_groups; i++) {
        struct path group = path_set_all(b->groups)[i];
        if (i)
            node_of[0] = group_nodes[i] =
                add_node(b->tree, group_nodes[group.parent], group.function);
        for (; at < ends[i]; at++) {
            if (sums[entries[at].code] == 0)
                g_array_append_val(leaves, entries[at].code);
            sums[entries[at].code] += entries[at].weight;
        }
        g_array_sort(leaves, by_number);
        for (guint j = 0; j < leaves->len; j++) {
            uint32_t path = g_array_index(leaves, uint32_t, j);
            uint32_t index = add_path(b, node_of, path);
            struct call_node *leaf = call_tree_node(b->tree, index);
            leaf->total = leaf->self = sums[path];
            sums[path] = 0;
        }
        g_array_set_size(leaves, 0);
    }
    for (guint i = b->tree->len; i-- > 1;) {
        const struct call_node *node = call_tree_node(b->tree, i);
        call_tree_node(b->tree, node->parent)->total += node->total;
    }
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

GArray *call_tree_build(const struct profile *profile, struct weights weights,
                        struct function_table *functions)
{
    OWNED(path_set) groups = path_set_new();
    OWNED(path_set) code = path_set_new();
    g_autofree uint32_t *group_of = g_new0(uint32_t, 2 * (size_t)profile->threads->len + 1);
    g_autofree uint32_t *code_of = g_new0(uint32_t, profile->stacks->len);
    g_autoptr(GArray) unplaced = g_array_new(false, false, sizeof(uint32_t));
    struct builder b = {
        .profile = profile,
        .weights = weights,
        .functions = functions,
        .groups = groups,
        .code = code,
        .group_of = group_of,
        .code_of = code_of,
        .unplaced = unplaced,
        .tree = g_array_new(false, false, sizeof(struct call_node)),
        .by_container = holds_several_containers(profile),
        .by_host = profile_has_several_hosts(profile),
    };
    struct call_node root = {.function = function_table_group(functions, FUNCTION_ROOT, "all")};
    g_array_append_val(b.tree, root);
    find_paths(&b);
    add_nodes(&b);
    add_up_functions(b.tree, functions);
    return b.tree;
}
