/* folded.c: one line for each distinct stack, as the FlameGraph scripts read them. */
#include "export/format.h"
#include "export/summary.h"

void folded_write(const struct analysis *analysis, GString *out)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < function_table_size(analysis->functions); i++)
        g_ptr_array_add(
            names, g_strdelimit(summary_function_name(function_table_get(analysis->functions, i)),
                                ";", ':'));

    g_autoptr(GString) path = g_string_new(NULL);
    g_autofree size_t *path_length = g_new0(size_t, analysis->tree->len);
    double carry = 0;
    for (guint i = 1; i < analysis->tree->len; i++) {
        const struct call_node *node = call_tree_node(analysis->tree, i);
        g_string_truncate(path, path_length[node->parent]);
        if (node->parent)
            g_string_append_c(path, ';');
        path_length[i] = g_string_append(path, names->pdata[node->function])->len;
        long long weight = weights_round(node->self, &carry);
        if (weight) {
            g_string_append_len(out, path->str, (gssize)path->len);
            g_string_append_printf(out, " %lld\n", weight);
        }
    }
}
