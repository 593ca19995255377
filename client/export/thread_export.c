#include "export/thread_export.h"

#include <jansson.h>

#include "base/text.h"
#include "export/summary.h"

struct thread_export *thread_export_new(const struct analysis *analysis)
{
    struct thread_export *export = g_new0(struct thread_export, 1);
    export->analysis = analysis;
    export->threads = task_table_new(analysis->profile, analysis->weights, TASK_THREAD);
    for (guint i = 0; i < export->threads->rows->len; i++)
        task_row_sort(task_table_row(export->threads, i));
    export->truncated = (uint32_t)function_table_size(analysis->functions);
    export->no_stack = export->truncated + 1;
    export->names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(export->names, (gint) export->truncated);
    g_ptr_array_add(export->names, thread_export_quote("[truncated]"));
    g_ptr_array_add(export->names, thread_export_quote("[no stack]"));
    return export;
}

void thread_export_free(struct thread_export *export)
{
    if (!export)
        return;
    g_ptr_array_unref(export->names);
    task_table_free(export->threads);
    g_free(export);
}

void thread_export_path(const struct thread_export *export, const struct profile_sample *sample,
                        GArray *path)
{
    const struct profile *profile = export->analysis->profile;
    const struct function_table *functions = export->analysis->functions;
    bool is_cut = profile_walk_is_cut(sample->walk);
    size_t depth = is_cut || !sample->stack;
    size_t count;
    for (uint32_t at = sample->stack; at; at = profile_stack(profile, at)->parent, depth += count)
        function_table_at(functions, profile_stack(profile, at)->location, &count);
    uint32_t *frames = (uint32_t *)g_array_set_size(path, (guint)depth)->data;
    frames[0] = is_cut ? export->truncated : export->no_stack;
    for (uint32_t at = sample->stack; at; at = profile_stack(profile, at)->parent) {
        const uint32_t *indexes =
            function_table_at(functions, profile_stack(profile, at)->location, &count);
        for (size_t i = 0; i < count; i++)
            frames[--depth] = indexes[i];
    }
}

const char *thread_export_name(const struct thread_export *export, uint32_t function)
{
    if (!export->names->pdata[function]) {
        g_autofree char *name =
            summary_function_name(function_table_get(export->analysis->functions, function));
        export->names->pdata[function] = thread_export_quote(name);
    }
    return export->names->pdata[function];
}

static char *with_id(const char *prefix, const char *name, uint32_t id)
{
    return g_strstrip(id ? g_strdup_printf("%s%s %u", prefix, name, id)
                         : g_strconcat(prefix, name, NULL));
}

char *thread_export_process_title(const struct profile *profile,
                                  const struct profile_process *process)
{
    const struct profile_target *target = process->stint->target;
    bool by_host = profile_has_several_hosts(profile);
    g_autofree char *place = call_tree_container_label(target, by_host);
    g_autofree char *prefix = g_strconcat(place, ": ", NULL);
    return with_id(target->container.id || by_host ? prefix : "", process->name,
                   process->pid ? process->pid : process->container_pid);
}

char *thread_export_thread_title(const struct profile_thread *thread)
{
    return with_id("", thread->name, thread->tid);
}

char *thread_export_quote(const char *text)
{
    g_autofree char *printable = text_printable(text);
    json_auto_t *string = json_string(printable);
    size_t flags = JSON_ENCODE_ANY | JSON_ENSURE_ASCII;
    size_t size = json_dumpb(string, NULL, 0, flags);
    char *quoted = g_malloc0(size + 1);
    json_dumpb(string, quoted, size, flags);
    return quoted;
}
