/* folded.c: one line for each distinct stack, as the FlameGraph scripts read them. */
#include "export/format.h"
#include "export/summary.h"

void folded_pour(const struct analysis *analysis, struct sink *sink)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < function_table_size(analysis->functions); i++)
        g_ptr_array_add(
            names, g_strdelimit(summary_function_name(function_table_get(analysis->functions, i)),
                                ";", ':'));

    g_autoptr(GString) path = g_string_new(NULL);
    g_autofree size_t *path_length = g_new0(size_t, analysis->tree->len);
    double carry = 0;
    for (guint i = 1; i < analysis->tree->len && sink_ease(sink); i++) {
        const struct call_node *node = call_tree_node(analysis->tree, i);
        g_string_truncate(path, path_length[node->parent]);
        if (node->parent)
            g_string_append_c(path, ';');
        path_length[i] = g_string_append(path, names->pdata[node->function])->len;
        double weight = analysis->weights.keeps_fractions
                            ? node->self
                            : (double)weights_round(node->self, &carry);
        if (weight > 0) {
            g_string_append_c(g_string_append_len(sink->text, path->str, (gssize)path->len), ' ');
            sink_real(sink, weight);
            g_string_append_c(sink->text, '\n');
        }
    }
}
