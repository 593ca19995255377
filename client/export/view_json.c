/* view_json.c: the views, for programs. */
#include "analysis/outline.h"
#include "analysis/task_table.h"
#include "export/json_parts.h"
#include "export/view.h"

static const char *kind_of(const struct function *function)
{
    static const char *const kinds[] = {
        [FUNCTION_USER] = "user",       [FUNCTION_KERNEL] = "kernel",
        [FUNCTION_ROOT] = "root",       [FUNCTION_CONTAINER] = "container",
        [FUNCTION_PROCESS] = "process", [FUNCTION_TRUNCATED] = "truncated",
    };
    return kinds[function->kind];
}

/* Takes over the rows. They stay a flat list, since few parsers can nest as deep as a stack. */
static json_t *outline_of(const struct analysis *analysis, GArray *rows)
{
    json_t *list = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const struct outline_row *row = &g_array_index(rows, struct outline_row, i);
        const struct function *function = row->function;
        json_array_append_new(
            list,
            json_pack("{si ss so ss so so}", "depth", (int)row->depth, "name", function->name,
                      "module", json_text_or_null(function->module ? function->module->path : NULL),
                      "kind", kind_of(function), "self",
                      json_parts_weight(analysis->weights, row->self), "total",
                      json_parts_weight(analysis->weights, row->total)));
    }
    g_array_unref(rows);
    return list;
}

static json_t *threads_of(const struct analysis *analysis)
{
    OWNED(task_table) threads = task_table_new(analysis->profile, analysis->weights, TASK_THREAD);
    json_t *list = json_array();
    for (guint i = 0; i < threads->rows->len; i++) {
        const struct task_row *row = task_table_row(threads, i);
        json_t *thread = json_parts_process(row->process);
        json_object_update_new(thread, json_pack("{so so so so}", "process",
                                                 json_text_or_null(row->process->name), "tid",
                                                 json_id_or_null(row->thread->tid), "name",
                                                 json_text_or_null(row->thread->name), "total",
                                                 json_parts_weight(analysis->weights, row->total)));
        json_array_append_new(list, thread);
    }
    return list;
}

static void add_callers(const struct analysis *analysis, json_t *document)
{
    bool is_capped;
    GArray *rows =
        outline_callers(analysis->tree, analysis->functions, analysis->filter, true, &is_capped);
    json_object_set_new(document, "callers", outline_of(analysis, rows));
    json_object_set_new(document, "callers_capped", json_boolean(is_capped));
}

void view_add_json(const struct analysis *analysis, json_t *document)
{
    const GArray *tree = analysis->tree;
    if (analysis->view == VIEW_TREE)
        json_object_set_new(
            document, "tree",
            outline_of(analysis, outline_top_down(tree, analysis->functions, true)));
    else if (analysis->view == VIEW_CALLERS)
        add_callers(analysis, document);
    else if (analysis->view == VIEW_THREADS)
        json_object_set_new(document, "threads", threads_of(analysis));
}
