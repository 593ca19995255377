#include "analysis/highlights.h"

#include <string.h>

#include "base/sorted.h"

enum {
    MAX_BY_LANGUAGE = 5,
    MAX_BY_SELF = 7,
    MAX_ROWS = 12,
};

#define LEAST_SELF_SHARE 0.01
#define LEAST_PLUMBING_SHARE 0.10
#define LEAST_BRANCH_SHARE 0.05
/* A callee with more of its caller's time than this only passes it along. */
#define PASS_THROUGH_SHARE 0.9

static int by_self(const void *left, const void *right)
{
    const struct function *a = *(struct function *const *)left;
    const struct function *b = *(struct function *const *)right;
    int order = COMPARE(b->self, a->self);
    order = order ? order : COMPARE(b->total, a->total);
    return order ? order : strcmp(a->name, b->name);
}

static int by_total(const void *left, const void *right)
{
    const struct function *a = ((const struct highlight *)left)->function;
    const struct function *b = ((const struct highlight *)right)->function;
    return COMPARE(b->total, a->total);
}

GPtrArray *highlights_rank(const struct function_table *functions)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (size_t i = 0; i < function_table_size(functions); i++) {
        struct function *function = function_table_get(functions, i);
        if (function_is_code(function) && function->total > 0)
            g_ptr_array_add(ranked, function);
    }
    g_ptr_array_sort(ranked, by_self);
    return ranked;
}

static bool is_named_user_code(const struct function *function)
{
    return function->kind == FUNCTION_USER && function->is_named;
}

/* Gives, by row and function, how much of the row's time is spent below that nearest caller. */
static double *add_up_calls(const GArray *tree, const struct function_table *functions,
                            const GArray *rows)
{
    size_t n = function_table_size(functions);
    g_autofree bool *is_landmark = g_new0(bool, n);
    g_autofree uint8_t *row_of = g_new0(uint8_t, n); /* from 1 */
    for (size_t i = 0; i < n; i++) {
        /* An inlined caller is often a library's wrapper, which says little about where this is. */
        const struct function *function = function_table_get(functions, i);
        is_landmark[i] = is_named_user_code(function) && function->has_own_frame;
        for (guint j = 0; j < rows->len; j++)
            if (g_array_index(rows, struct highlight, j).function == function)
                row_of[i] = (uint8_t)(j + 1);
    }
    double *calls = g_new0(double, rows->len *n + 1);
    g_autofree uint32_t *nearest =
        g_new0(uint32_t, tree->len); /* by depth: a landmark, or the root */
    nearest[0] = call_tree_node(tree, 0)->function;
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        uint32_t caller = nearest[node->depth - 1];
        /* A runtime's users know their own functions, and not the runtime's. */
        bool is_better = function_has_language(function_table_get(functions, node->function)) ||
                         !function_has_language(function_table_get(functions, caller));
        nearest[node->depth] = is_landmark[node->function] && is_better ? node->function : caller;
        if (row_of[node->function] && caller != node->function)
            calls[(row_of[node->function] - 1) * n + caller] += node->total;
    }
    return calls;
}

static void find_callers(const GArray *tree, const struct function_table *functions, GArray *rows)
{
    size_t n = function_table_size(functions);
    g_autofree double *calls = add_up_calls(tree, functions, rows);
    for (guint i = 0; i < rows->len; i++) {
        size_t best = call_tree_node(tree, 0)->function;
        for (size_t j = 0; j < n; j++)
            best = calls[i * n + j] > calls[i * n + best] ? j : best;
        const struct function *caller = function_table_get(functions, best);
        g_array_index(rows, struct highlight, i).caller = function_is_code(caller) ? caller : NULL;
    }
}

static bool has_row(const GArray *rows, const struct function *function)
{
    for (guint i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct highlight, i).function == function)
            return true;
    return false;
}

/* Named functions that take only a part of their nearest named caller's time. */
static GArray *find_branches(const GArray *tree, const struct function_table *functions)
{
    g_autofree double *branching = g_new0(double, function_table_size(functions));
    g_autofree double *above = g_new0(double, tree->len); /* by depth: that caller's total, or 0 */
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        bool is_named = is_named_user_code(function_table_get(functions, node->function));
        above[node->depth] = is_named ? node->total : above[node->depth - 1];
        if (node->total < PASS_THROUGH_SHARE * above[node->depth - 1])
            branching[node->function] += node->total;
    }
    GArray *branches = g_array_new(false, false, sizeof(struct highlight));
    double least = LEAST_BRANCH_SHARE * call_tree_node(tree, 0)->total;
    for (size_t i = 0; i < function_table_size(functions); i++) {
        struct highlight row = {.function = function_table_get(functions, i)};
        if (is_named_user_code(row.function) && MIN(branching[i], row.function->total) > least)
            g_array_append_val(branches, row);
    }
    g_array_sort(branches, by_total);
    return branches;
}

/* The kernel's entry code has a little time of its own and a huge total, and explains nothing. */
static bool spends_time_itself(const struct function *function, double all)
{
    bool is_plumbing = function->kind == FUNCTION_KERNEL && function->self < function->total / 4;
    return function->self >= (is_plumbing ? LEAST_PLUMBING_SHARE : LEAST_SELF_SHARE) * all;
}

/* A language's functions spend much of their time in the runtime's code, which says little. */
static void add_by_language(const GArray *tree, const struct function_table *functions,
                            GArray *rows)
{
    size_t n = function_table_size(functions);
    g_autofree double *spent = g_new0(double, n);
    g_autofree uint32_t *nearest = g_new0(uint32_t, tree->len); /* by depth, plus one */
    for (guint i = 1; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        bool is_own = function_has_language(function_table_get(functions, node->function));
        nearest[node->depth] = is_own ? node->function + 1 : nearest[node->depth - 1];
        if (nearest[node->depth])
            spent[nearest[node->depth] - 1] += node->self;
    }
    while (n && rows->len < MAX_BY_LANGUAGE) {
        size_t best = 0;
        for (size_t i = 1; i < n; i++)
            best = spent[i] > spent[best] ? i : best;
        if (spent[best] <= LEAST_SELF_SHARE * call_tree_node(tree, 0)->total)
            return;
        g_array_append_vals(
            rows, &(struct highlight){.function = function_table_get(functions, best)}, 1);
        spent[best] = 0;
    }
}

GArray *highlights_pick(const GArray *tree, const struct function_table *functions)
{
    GArray *rows = g_array_new(false, false, sizeof(struct highlight));
    add_by_language(tree, functions, rows);
    g_autoptr(GPtrArray) ranked = highlights_rank(functions);
    for (guint i = 0; i < ranked->len && rows->len < MAX_BY_SELF; i++) {
        struct highlight row = {.function = ranked->pdata[i]};
        if (!has_row(rows, row.function) &&
            (!i || spends_time_itself(row.function, call_tree_node(tree, 0)->total)))
            g_array_append_val(rows, row);
    }
    g_autoptr(GArray) branches = find_branches(tree, functions);
    for (guint i = 0; i < branches->len && rows->len < MAX_ROWS; i++)
        if (!has_row(rows, g_array_index(branches, struct highlight, i).function))
            g_array_append_val(rows, g_array_index(branches, struct highlight, i));

    find_callers(tree, functions, rows);
    g_array_sort(rows, by_total);
    return rows;
}
