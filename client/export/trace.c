/* trace.c: Chrome's trace events. A call lasts for as long as a thread's samples go on showing it.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/pair_map.h"
#include "export/format.h"
#include "export/summary.h"
#include "export/thread_export.h"

enum {
    /* Above every PID that Linux gives out. */
    FIRST_SPARE_ID = 1 << 22,
    US_DECIMALS = 3,
};

/* How long a sample is drawn, of an event that says nothing about time. */
#define TIMELESS_NS NS_PER_MS
/* A sample lasts until the next, if that is no later than this many times its own length. */
#define LONGEST_STRETCH 1.5

/* A viewer makes one track of equal IDs, and those of several hosts or files can be equal. */
struct ids {
    struct pair_map taken;
    uint32_t n_spares;
};

struct writer {
    const struct thread_export *export;
    struct sink *sink;
    char track[64]; /* the members that say which thread an event is of */
    GArray *open;   /* the functions that have begun */
    GArray *path;
};

static uint32_t take_id(struct ids *ids, uint32_t wanted)
{
    if (!wanted || wanted >= FIRST_SPARE_ID || pair_map_get(&ids->taken, wanted, 0))
        return FIRST_SPARE_ID + ids->n_spares++;
    pair_map_put(&ids->taken, wanted, 0, 1);
    return wanted;
}

static void write_title(const struct writer *w, const char *kind, char *title)
{
    g_autofree char *name = thread_export_quote(title);
    g_free(title);
    g_string_append_printf(w->sink->text,
                           ",\n{\"ph\":\"M\",\"name\":\"%s\",%s,\"args\":{\"name\":%s}}", kind,
                           w->track, name);
}

static void write_event(const struct writer *w, const char *opening, uint32_t function,
                        uint64_t time_ns)
{
    GString *out = w->sink->text;
    g_string_append(g_string_append(out, opening), thread_export_name(w->export, function));
    g_string_append(g_string_append(g_string_append_c(out, ','), w->track), ",\"ts\":");
    sink_time(w->sink, time_ns, US_DECIMALS);
    g_string_append_c(out, '}');
}

/* Ends and begins calls, so that those of `path` are open. */
static void move_to_path(const struct writer *w, uint64_t time_ns)
{
    const uint32_t *open = (const uint32_t *)w->open->data;
    const uint32_t *path = (const uint32_t *)w->path->data;
    guint n_shared = 0;
    while (n_shared < MIN(w->open->len, w->path->len) && open[n_shared] == path[n_shared])
        n_shared++;
    for (guint i = w->open->len; i > n_shared; i--)
        write_event(w, ",\n{\"ph\":\"E\",\"name\":", open[i - 1], time_ns);
    g_array_set_size(w->open, n_shared);
    for (guint i = n_shared; i < w->path->len; i++) {
        write_event(w, ",\n{\"ph\":\"B\",\"name\":", path[i], time_ns);
        g_array_append_val(w->open, path[i]);
    }
}

static void write_thread(const struct writer *w, const struct task_row *row)
{
    struct weights weights = w->export->analysis->weights;
    for (uint32_t i = 0; i < row->n_samples && sink_ease(w->sink); i++) {
        const struct profile_sample *sample = row->samples[i];
        thread_export_path(w->export, sample, w->path);
        move_to_path(w, sample->time_ns);
        double length_ns = weights.ns_per_sample > 0
                               ? MIN(weights_apply(weights, sample) * weights.ns_per_sample, 0x1p40)
                               : (double)TIMELESS_NS;
        if (sample->detail && mode_measures_time(profile_mode(w->export->analysis->profile)))
            length_ns = (double)sample->period;
        if (i + 1 == row->n_samples || (double)(row->samples[i + 1]->time_ns - sample->time_ns) >
                                           LONGEST_STRETCH * length_ns) {
            g_array_set_size(w->path, 0);
            move_to_path(w, sample->time_ns + (uint64_t)length_ns);
        }
    }
}

static void write_opening(const struct analysis *analysis, GString *out)
{
    g_autoptr(GPtrArray) lines = summary_lines(analysis);
    g_ptr_array_extend_and_steal(lines, summary_warning_lines(analysis->profile, G_MAXUINT));
    g_ptr_array_add(lines, NULL);
    g_autofree char *joined = g_strjoinv(" | ", (char **)lines->pdata);
    g_autofree char *summary = thread_export_quote(joined);
    g_string_append_printf(
        out,
        "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
        "{\"ph\":\"M\",\"name\":\"pcctl\",\"pid\":0,\"tid\":0,\"args\":{\"summary\":%s}}",
        summary);
}

void trace_pour(const struct analysis *analysis, struct sink *sink)
{
    const struct profile *profile = analysis->profile;
    OWNED(thread_export) export = thread_export_new(analysis);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    g_autofree uint32_t *pid_of = g_new0(uint32_t, profile->processes->len + 1);
    struct writer w = {.export = export, .sink = sink, .open = open, .path = path};
    struct ids pids = {0};
    struct ids tids = {0};
    write_opening(analysis, sink->text);
    for (guint i = 0; i < export->threads->rows->len; i++) {
        const struct task_row *row = task_table_row(export->threads, i);
        uint32_t *pid = &pid_of[row->thread->process];
        bool is_new = !*pid;
        *pid = is_new ? take_id(&pids, row->process->pid) : *pid;
        g_snprintf(w.track, sizeof w.track, "\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, *pid,
                   take_id(&tids, row->thread->tid));
        if (is_new)
            write_title(&w, "process_name", thread_export_process_title(profile, row->process));
        write_title(&w, "thread_name", thread_export_thread_title(row->thread));
        write_thread(&w, row);
    }
    g_string_append(sink->text, "\n]}\n");
    pair_map_clear(&pids.taken);
    pair_map_clear(&tids.taken);
}
