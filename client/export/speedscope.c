/* speedscope.c: speedscope's own format, with one sampled profile for each thread. */
#include "export/format.h"
#include "export/summary.h"
#include "export/thread_export.h"

struct writer {
    const struct thread_export *export;
    struct sink *sink;
    uint32_t *frame_of; /* by function: its place in `frames` plus one */
    GArray *frames;     /* the functions that were used */
    GArray *path;
};

static void write_stack(const struct writer *w, const struct profile_sample *sample)
{
    thread_export_path(w->export, sample, w->path);
    for (guint i = 0; i < w->path->len; i++) {
        uint32_t function = g_array_index(w->path, uint32_t, i);
        if (!w->frame_of[function])
            w->frame_of[function] = g_array_append_val(w->frames, function)->len;
        g_string_append_c(w->sink->text, i ? ',' : '[');
        sink_number(w->sink, w->frame_of[function] - 1);
    }
    g_string_append_c(w->sink->text, ']');
}

static const char *unit_of(const struct profile *profile)
{
    static const char *const known[] = {"bytes",        "nanoseconds", "microseconds",
                                        "milliseconds", "seconds",     NULL};
    return g_strv_contains(known, profile->series->unit) ? profile->series->unit : "none";
}

static char *title_of(const struct profile *profile, const struct task_row *row)
{
    if (!row->n_samples)
        return g_strdup("no samples");
    g_autofree char *process = thread_export_process_title(profile, row->process);
    g_autofree char *thread = thread_export_thread_title(row->thread);
    if (!*process && !*thread)
        return g_strdup(profile->series->event);
    return g_strconcat(process, *process && *thread ? ", thread " : "", thread, NULL);
}

static void write_thread(const struct writer *w, const struct task_row *row)
{
    const struct analysis *analysis = w->export->analysis;
    GString *out = w->sink->text;
    g_autofree char *title = title_of(analysis->profile, row);
    g_autofree char *name = thread_export_quote(title);
    g_string_append_printf(
        out,
        "{\"type\":\"sampled\",\"name\":%s,\"unit\":\"%s\",\"startValue\":0,\"endValue\":", name,
        unit_of(analysis->profile));
    sink_real(w->sink, row->total);

    g_string_append(out, ",\n\"samples\":[");
    g_autoptr(GArray) weights = g_array_new(false, true, sizeof(double));
    for (uint32_t i = 0; i < row->n_samples && sink_ease(w->sink); i++) {
        const struct profile_sample *sample = row->samples[i];
        const struct profile_sample *before = i ? row->samples[i - 1] : NULL;
        if (!before || before->stack != sample->stack || before->walk != sample->walk) {
            g_string_append(out, i ? "," : "");
            write_stack(w, sample);
            g_array_set_size(weights, weights->len + 1);
        }
        g_array_index(weights, double, weights->len - 1) +=
            weights_apply(analysis->weights, sample);
    }
    g_string_append(out, "],\n\"weights\":[");
    for (guint i = 0; i < weights->len && sink_ease(w->sink); i++) {
        g_string_append(out, i ? "," : "");
        sink_real(w->sink, g_array_index(weights, double, i));
    }
    g_string_append(out, "]}");
}

static void write_frames(const struct writer *w)
{
    GString *out = w->sink->text;
    for (guint i = 0; i < w->frames->len; i++) {
        uint32_t index = g_array_index(w->frames, uint32_t, i);
        g_string_append_printf(out, "%s{\"name\":%s", i ? ",\n" : "",
                               thread_export_name(w->export, index));
        const struct function *function =
            index < w->export->truncated ? function_table_get(w->export->analysis->functions, index)
                                         : NULL;
        if (function && (*function->file || *function->module->path)) {
            g_autofree char *file =
                thread_export_quote(*function->file ? function->file : function->module->path);
            g_string_append_printf(out, ",\"file\":%s", file);
        }
        g_string_append_c(out, '}');
    }
}

void speedscope_pour(const struct analysis *analysis, struct sink *sink)
{
    OWNED(thread_export) export = thread_export_new(analysis);
    g_autofree uint32_t *frame_of = g_new0(uint32_t, export->names->len);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    struct writer w = {export, sink, frame_of, frames, path};

    g_autofree char *title = summary_title(analysis->profile);
    g_autofree char *name = thread_export_quote(title);
    g_string_append_printf(sink->text,
                           "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                           "\"exporter\":\"pcctl@" PCD_VERSION "\",\"name\":%s,"
                           "\"activeProfileIndex\":0,\n\"profiles\":[",
                           name);
    for (guint i = 0; i < export->threads->rows->len; i++) {
        g_string_append(sink->text, i ? ",\n" : "");
        write_thread(&w, task_table_row(export->threads, i));
    }
    if (!export->threads->rows->len) /* speedscope takes a file with no profile for a bad one */
        write_thread(&w, &(struct task_row){0});
    g_string_append(sink->text, "],\n\"shared\":{\"frames\":[");
    write_frames(&w);
    g_string_append(sink->text, "]}}\n");
}
