#include "top/listing.h"

#include <string.h>

#include "base/sorted.h"

static const char *module_of(const struct function *function)
{
    return function->module ? function->module->path : "";
}

struct mark *mark_new(const struct function *function)
{
    struct mark mark = {function->kind, g_strdup(function->name), g_strdup(module_of(function))};
    return g_memdup2(&mark, sizeof mark);
}

void mark_free(struct mark *mark)
{
    if (!mark)
        return;
    g_free(mark->name);
    g_free(mark->module);
    g_free(mark);
}

bool mark_matches(const struct mark *mark, const struct function *function)
{
    return mark->kind == function->kind && g_str_equal(mark->name, function->name) &&
           g_str_equal(mark->module, module_of(function));
}

static const struct function *function_at(const struct analysis *analysis, uint32_t node)
{
    return function_table_get(analysis->functions, call_tree_node(analysis->tree, node)->function);
}

/* Past any calls of the function to itself. */
static uint32_t caller_of(const GArray *tree, uint32_t node)
{
    uint32_t function = call_tree_node(tree, node)->function;
    while (node && call_tree_node(tree, node)->function == function)
        node = call_tree_node(tree, node)->parent;
    return node;
}

/* The node that calls the chain, if that is how this one was reached, or else the root. */
static uint32_t beyond_chain(const struct analysis *analysis, const GPtrArray *chain, uint32_t node)
{
    for (guint i = 0; node && i < chain->len; i++)
        node = mark_matches(chain->pdata[i], function_at(analysis, node))
                   ? caller_of(analysis->tree, node)
                   : 0;
    return node;
}

/* Only a function's outermost call counts, so that its callers add up to its total. */
static void add_callers(const struct analysis *analysis, const GPtrArray *chain,
                        struct listing_row *rows)
{
    const GArray *tree = analysis->tree;
    for (guint i = 1; i < tree->len;) {
        const struct call_node *call = call_tree_node(tree, i);
        if (!mark_matches(chain->pdata[0], function_at(analysis, i))) {
            i++;
            continue;
        }
        struct listing_row *row =
            &rows[call_tree_node(tree, beyond_chain(analysis, chain, i))->function];
        row->total += call->total;
        do {
            if (call_tree_node(tree, i)->function == call->function)
                row->self += call_tree_node(tree, i)->self;
        } while (++i < tree->len && call_tree_node(tree, i)->depth > call->depth);
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct listing_row *a = left;
    const struct listing_row *b = right;
    enum order order = *(const enum order *)context;
    int by_self = order == ORDER_NAME ? 0 : COMPARE(b->self, a->self);
    int by_total = order == ORDER_NAME ? 0 : COMPARE(b->total, a->total);
    int by_weight = by_self && (order == ORDER_SELF || !by_total) ? by_self : by_total;
    return by_weight ? by_weight : strcmp(a->function->name, b->function->name);
}

GArray *listing_new(const struct analysis *analysis, const GPtrArray *chain)
{
    size_t n = function_table_size(analysis->functions);
    g_autofree struct listing_row *rows = g_new0(struct listing_row, n);
    for (size_t i = 0; i < n; i++) {
        const struct function *function = function_table_get(analysis->functions, i);
        rows[i].function = function;
        if (!chain->len && function_is_code(function))
            rows[i] = (struct listing_row){function, function->self, function->total};
    }
    if (chain->len)
        add_callers(analysis, chain, rows);

    GArray *listing = g_array_new(false, false, sizeof(struct listing_row));
    for (size_t i = 0; i < n; i++)
        if (rows[i].total > 0 && rows[i].function->kind != FUNCTION_ROOT)
            g_array_append_val(listing, rows[i]);
    return listing;
}

void listing_sort(GArray *listing, enum order order)
{
    g_array_sort_with_data(listing, compare_rows, &order);
}
