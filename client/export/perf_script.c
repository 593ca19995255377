/* perf_script.c: each sample in order of time, as `perf script -F +pid` prints it. */
#include <inttypes.h>

#include "analysis/task_table.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/format.h"

enum {
    SECOND_DECIMALS_IN_US = 6
};

/* The readers of this format part its fields at spaces, and skip a line that begins with "#". */
static char *one_word(const char *text)
{
    char *word = g_strdelimit(text_printable(*text ? text : "[unknown]"), " ", '_');
    if (*word == '#')
        *word = '_';
    return word;
}

static char *describe_location(const struct analysis *analysis, uint32_t index)
{
    const struct profile_location *location = profile_location(analysis->profile, index);
    const struct profile_module *module = profile_module(analysis->profile, location->module);
    g_autofree char *path =
        one_word(module->kind == PCD__MODULE__KIND__KERNEL ? "[kernel.kallsyms]" : module->path);
    GString *lines = g_string_new(NULL);
    size_t count;
    const uint32_t *indexes = function_table_at(analysis->functions, index, &count);
    for (size_t i = 0; i < count; i++) {
        const struct function *function = function_table_get(analysis->functions, indexes[i]);
        g_autofree char *name = text_printable(function->is_named ? function->name : "[unknown]");
        g_string_append_printf(lines, "\t%16" PRIx64 " %s (%s)\n", location->offset, name,
                               i + 1 < count ? "inlined" : path);
    }
    return g_string_free(lines, false);
}

static char *describe_thread(const struct profile *profile, const struct profile_thread *thread)
{
    const struct profile_process *process = profile_process(profile, thread->process);
    g_autofree char *name = one_word(*thread->name ? thread->name : process->name);
    return g_strdup_printf("%-2s %" PRIu32 "/%" PRIu32 " ", name,
                           process->pid ? process->pid : process->container_pid, thread->tid);
}

static GPtrArray *new_cache(guint size)
{
    GPtrArray *cache = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(cache, (gint)size);
    return cache;
}

void perf_script_pour(const struct analysis *analysis, struct sink *sink)
{
    const struct profile *profile = analysis->profile;
    g_autofree const struct profile_sample **samples =
        g_new(const struct profile_sample *, profile->samples->len + 1);
    for (guint i = 0; i < profile->samples->len; i++)
        samples[i] = profile_sample(profile, i);
    task_row_sort(&(struct task_row){.samples = samples, .n_samples = profile->samples->len});

    g_autoptr(GPtrArray) threads = new_cache(profile->threads->len);
    g_autoptr(GPtrArray) locations = new_cache(profile->locations->len);
    g_autofree char *event = one_word(profile->series->event);
    GString *out = sink->text;
    for (guint i = 0; i < profile->samples->len && sink_ease(sink); i++) {
        const struct profile_sample *sample = samples[i];
        void **thread = &threads->pdata[sample->thread];
        if (!*thread)
            *thread = describe_thread(profile, profile_thread(profile, sample->thread));
        g_string_append(out, *thread);
        sink_time(sink, sample->time_ns / NS_PER_US, SECOND_DECIMALS_IN_US);
        g_string_append_printf(out, ": %10" PRIu64 " %s: \n", sample->period, event);
        for (uint32_t at = sample->stack; at; at = profile_stack(profile, at)->parent) {
            uint32_t location = profile_stack(profile, at)->location;
            if (!locations->pdata[location])
                locations->pdata[location] = describe_location(analysis, location);
            g_string_append(out, locations->pdata[location]);
        }
        if (profile_walk_is_cut(sample->walk))
            g_string_append(out, "\t               0 [truncated] ([unknown])\n");
        g_string_append_c(out, '\n');
    }
}
