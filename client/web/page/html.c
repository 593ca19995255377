/* html.c: a flame graph in one page that needs nothing else. The page itself is in web/. */
#include <string.h>

#include "base/text.h"
#include "export/format.h"
#include "export/json_value.h"
#include "export/summary.h"
#include "web/assets.h"

/* Takes over the lines. */
static json_t *list_of(GPtrArray *lines)
{
    json_t *list = json_array();
    for (guint i = 0; i < lines->len; i++)
        json_array_append_new(list, json_string(lines->pdata[i]));
    g_ptr_array_unref(lines);
    return list;
}

static const char *kind_of(const struct function *function)
{
    if (function->kind == FUNCTION_TRUNCATED)
        return "truncated";
    if (!function_is_code(function))
        return "group";
    return function->kind == FUNCTION_KERNEL ? "kernel" : function->is_named ? "user" : "unnamed";
}

static json_t *functions_of(const struct function_table *functions)
{
    json_t *list = json_array();
    for (size_t i = 0; i < function_table_size(functions); i++) {
        const struct function *function = function_table_get(functions, i);
        g_autofree char *name = text_printable(function->name);
        g_autofree char *module = text_printable(function->module ? function->module->path : "");
        g_autofree char *file = text_printable(function->file);
        json_array_append_new(list, json_pack("{ss ss ss ss}", "name", name, "module", module,
                                              "file", file, "kind", kind_of(function)));
    }
    return list;
}

/* Three numbers for each: its function, its depth and its own weight. */
static json_t *nodes_of(const GArray *tree)
{
    json_t *list = json_array();
    double carry = 0;
    for (guint i = 0; i < tree->len; i++) {
        const struct call_node *node = call_tree_node(tree, i);
        json_array_append_new(list, json_integer(node->function));
        json_array_append_new(list, json_integer(node->depth));
        json_array_append_new(list, json_integer(weights_round(node->self, &carry)));
    }
    return list;
}

static json_t *highlights_of(const struct analysis *analysis)
{
    json_t *list = json_array();
    for (guint i = 0; i < analysis->highlights->len; i++) {
        const struct highlight *row = &g_array_index(analysis->highlights, struct highlight, i);
        g_autofree char *name = text_printable(row->function->name);
        g_autofree char *caller = summary_function_name(row->caller);
        json_array_append_new(list,
                              json_pack("{ss ss sf sf}", "name", name, "caller", caller, "total",
                                        row->function->total, "self", row->function->self));
    }
    return list;
}

static char *data_of(const struct analysis *analysis)
{
    json_t *data =
        json_pack("{so so so so so}", "summary", list_of(summary_lines(analysis)), "warnings",
                  list_of(summary_warning_lines(analysis->profile, G_MAXUINT)), "functions",
                  functions_of(analysis->functions), "nodes", nodes_of(analysis->tree),
                  "highlights", highlights_of(analysis));
    g_autoptr(GString) json = g_string_new(NULL);
    json_append(data, JSON_COMPACT, json);
    /* With no "<" in it, nothing can end the element that holds it. */
    g_auto(GStrv) pieces = g_strsplit(json->str, "<", -1);
    return g_strjoinv("\\u003c", pieces);
}

/* For the page's content security policy, which lets this one script run and no other. */
static char *hash_of(const char *script)
{
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

void html_write(const struct analysis *analysis, GString *out)
{
    g_autofree char *hash = hash_of(asset_flame_js);
    g_autofree char *data = data_of(analysis);
    g_autoptr(GString) page = g_string_new(asset_flame_html);
    g_string_replace(page, "@STYLE@", asset_flame_css, 1);
    g_string_replace(page, "@SCRIPT_HASH@", hash, 1);
    g_string_replace(page, "@SCRIPT@", asset_flame_js, 1);
    g_string_replace(page, "@DATA@", data, 1); /* last, so that no name is taken for a slot */
    g_string_append_len(out, page->str, (gssize)page->len);
}
