#include "analysis/outline.h"

#include "base/sorted.h"

enum {
    /* Shown however flat the profile is. */
    FEWEST_SUBJECTS = 10
};

/* Of a listed function's time, a direct caller with this much is listed too. */
#define LEAST_CALLER_SHARE 0.05

/* A place in the call tree, and the weight that is being traced through it. */
struct strand {
    uint32_t function;
    uint32_t node;
    double total;
    double self;
};

/* A row that is yet to be written, and its run of strands. Both outlines keep these on a stack of
 * their own, since a profile's stacks can be thousands deep. */
struct branch {
    struct outline_row row;
    guint first;
    guint count;
};

static int lightest_first(const void *left, const void *right)
{
    const struct outline_row *a = &((const struct branch *)left)->row;
    const struct outline_row *b = &((const struct branch *)right)->row;
    return a->total != b->total ? COMPARE(a->total, b->total)
                                : strcmp(b->function->name, a->function->name);
}

static struct branch *branch_at(const GArray *pending, guint index)
{
    return &g_array_index(pending, struct branch, index);
}

static void sort_from(GArray *pending, guint first)
{
    if (pending->len > first)
        qsort(branch_at(pending, first), pending->len - first, sizeof(struct branch),
              lightest_first);
}

static struct branch pop(GArray *pending)
{
    struct branch branch = *branch_at(pending, pending->len - 1);
    g_array_set_size(pending, pending->len - 1);
    return branch;
}

/* ---- Top down ---- */

static void push_children(GArray *pending, const GArray *tree, const uint32_t *n_below,
                          const struct function_table *functions, guint parent, double least)
{
    guint first = pending->len;
    for (guint i = parent + 1; i <= parent + n_below[parent]; i += n_below[i] + 1) {
        const struct call_node *node = call_tree_node(tree, i);
        struct branch branch = {{function_table_get(functions, node->function), node->depth - 1,
                                 node->total, node->self},
                                .first = i};
        if (node->total >= least)
            g_array_append_val(pending, branch);
    }
    sort_from(pending, first);
}

GArray *outline_top_down(const GArray *tree, const struct function_table *functions, bool is_full)
{
    g_autofree uint32_t *n_below = g_new0(uint32_t, tree->len);
    for (guint i = tree->len; i-- > 1;)
        n_below[call_tree_node(tree, i)->parent] += n_below[i] + 1;
    double least = is_full ? 0 : OUTLINE_LEAST_SHARE * call_tree_node(tree, 0)->total;
    GArray *rows = g_array_new(false, false, sizeof(struct outline_row));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct branch));
    push_children(pending, tree, n_below, functions, 0, least);
    while (pending->len) {
        struct branch branch = pop(pending);
        g_array_append_val(rows, branch.row);
        push_children(pending, tree, n_below, functions, branch.first, least);
    }
    return rows;
}

/* ---- Callers ---- */

static int by_function(const void *left, const void *right)
{
    return COMPARE(((const struct strand *)left)->function,
                   ((const struct strand *)right)->function);
}

/* Sorts a run of strands by function, and pushes a branch for each function but the root. */
static void push_groups(GArray *pending, GArray *all, struct branch run,
                        const struct function_table *functions, double least)
{
    struct strand *strands = (struct strand *)all->data;
    guint n_before = pending->len;
    if (run.count)
        qsort(strands + run.first, run.count, sizeof *strands, by_function);
    for (guint i = run.first, end = run.first + run.count; i < end;) {
        uint32_t function = strands[i].function;
        struct branch branch = {{function_table_get(functions, function), .depth = run.row.depth},
                                .first = i};
        for (; i < end && strands[i].function == function; i++, branch.count++) {
            branch.row.total += strands[i].total;
            branch.row.self += strands[i].self;
        }
        if (branch.row.total >= least && branch.row.function->kind != FUNCTION_ROOT)
            g_array_append_val(pending, branch);
    }
    sort_from(pending, n_before);
}

/* Of a recursive function only the outermost call is taken, so that no sample counts twice. */
static void add_focused(GArray *strands, const GArray *tree, const struct function_table *functions,
                        const struct filter *filter)
{
    size_t n = function_table_size(functions);
    g_autofree bool *is_focused = g_new0(bool, n);
    for (size_t i = 0; i < n; i++) {
        const struct function *function = function_table_get(functions, i);
        is_focused[i] =
            function_is_code(function) &&
            filter_focuses_on(filter, function->name, function->kind == FUNCTION_KERNEL);
    }
    g_autofree uint32_t *n_open = g_new0(uint32_t, n);
    g_autofree guint *outermost = g_new0(guint, n); /* its latest strand */
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        for (uint32_t left = i - 1; left != node->parent; left = call_tree_node(tree, left)->parent)
            n_open[call_tree_node(tree, left)->function]--;
        if (!n_open[node->function]++ && is_focused[node->function]) {
            struct strand strand = {node->function, i, node->total, 0};
            outermost[node->function] = strands->len;
            g_array_append_val(strands, strand);
        }
        if (is_focused[node->function])
            g_array_index(strands, struct strand, outermost[node->function]).self += node->self;
    }
}

static void add_leaves(GArray *strands, const GArray *tree)
{
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        struct strand strand = {node->function, i, node->self, node->self};
        if (node->self > 0)
            g_array_append_val(strands, strand);
    }
}

static void climb(GArray *strands, struct branch branch, const GArray *tree)
{
    for (guint i = branch.first; i < branch.first + branch.count; i++) {
        struct strand *strand = &g_array_index(strands, struct strand, i);
        strand->node = call_tree_node(tree, strand->node)->parent;
        strand->function = call_tree_node(tree, strand->node)->function;
    }
}

GArray *outline_callers(const GArray *tree, const struct function_table *functions,
                        const struct filter *filter, bool is_full, bool *is_capped)
{
    *is_capped = false;
    g_autoptr(GArray) strands = g_array_new(false, false, sizeof(struct strand));
    if (filter)
        add_focused(strands, tree, functions, filter);
    if (!strands->len)
        add_leaves(strands, tree);

    double least = OUTLINE_LEAST_SHARE * call_tree_node(tree, 0)->total;
    GArray *rows = g_array_new(false, false, sizeof(struct outline_row));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct branch));
    push_groups(pending, strands, (struct branch){.count = strands->len}, functions, 0);
    for (guint n_subjects = 0; pending->len;) {
        struct branch branch = pop(pending);
        bool is_subject = !branch.row.depth;
        if (is_subject && !is_full && n_subjects++ >= FEWEST_SUBJECTS && branch.row.total < least)
            break;
        g_array_append_val(rows, branch.row);
        double least_direct = is_full ? 0 : MIN(least, LEAST_CALLER_SHARE * branch.row.total);
        if (!is_subject && branch.row.total < least)
            continue;
        climb(strands, branch, tree);
        branch.row.depth++;
        guint n_before = pending->len;
        push_groups(pending, strands, branch, functions, is_subject ? least_direct : least);
        if (!is_subject && rows->len >= OUTLINE_MOST_ROWS && pending->len > n_before) {
            g_array_set_size(pending, n_before);
            *is_capped = true;
        }
    }
    return rows;
}
