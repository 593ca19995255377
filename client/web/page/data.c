/* data.c: a profile's tables and samples, for the page to add up. model/data.js has the types. */
#include "web/page/column.h"
#include "web/page/excerpts.h"
#include "web/page/facts.h"
#include "web/page/literal.h"
#include "web/page/page.h"

#define LARGEST_NUMBER ((UINT64_C(1) << 52) - 1)

struct writer {
    const struct analysis *analysis;
    const struct profile *profile;
    const struct reach *reach;
    GHashTable *numbers; /* an index plus one, by string of the profile */
    GString *strings;
    GString *out;
};

static uint32_t string_index(struct writer *w, const char *text)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(w->numbers, text));
    if (!number) {
        number = g_hash_table_size(w->numbers) + 1;
        g_hash_table_insert(w->numbers, (char *)text, GUINT_TO_POINTER(number));
        literal_text(NULL, text ? text : "", w->strings);
    }
    return number - 1;
}

static void open_table(struct writer *w, const char *key, size_t length)
{
    literal_open(key, '{', w->out);
    literal_number("length", (double)length, w->out);
}

/* As in model.js. */
static unsigned kind_of(const struct function *function)
{
    enum {
        KERNEL = 1,
        UNNAMED = 2
    };
    return (function->kind == FUNCTION_KERNEL ? KERNEL : 0) | (function->is_named ? 0 : UNNAMED);
}

static void write_functions(struct writer *w, const uint32_t *rows)
{
    struct column names = {0}, modules = {0}, files = {0}, kinds = {0}, changes = {0};
    size_t count = w->reach->functions.length;
    for (size_t k = 0; k < count; k++) {
        uint32_t i = w->reach->functions.members[k];
        const struct function *function = function_table_get(w->analysis->functions, i);
        column_add(&names, string_index(w, function->name));
        column_add(&modules, string_index(w, function->module->path));
        column_add(&files, string_index(w, function->file));
        column_add(&kinds, kind_of(function));
        column_add(&changes, rows && rows[i] != UINT32_MAX ? rows[i] + 1 : 0);
    }
    open_table(w, "functions", count);
    column_write(&names, "name", w->out);
    column_write(&modules, "module", w->out);
    column_write(&files, "file", w->out);
    column_write(&kinds, "kind", w->out);
    column_write(&changes, "row", w->out);
    literal_close('}', w->out);
}

/* A location is a run of frames, innermost first. */
static void write_locations(struct writer *w)
{
    struct column ends = {0}, functions = {0}, files = {0}, lines = {0};
    size_t n_frames = 0;
    for (size_t k = 0; k < w->reach->locations.length; k++) {
        uint32_t i = w->reach->locations.members[k];
        const struct profile_location *location = profile_location(w->profile, i);
        size_t count;
        const uint32_t *indexes = function_table_at(w->analysis->functions, i, &count);
        for (size_t j = 0; j < count; j++) {
            const struct profile_line *line =
                j < location->n_lines ? profile_line(w->profile, location->first_line + j) : NULL;
            column_add(&functions, w->reach->functions.places[indexes[j]]);
            column_add(&files, string_index(w, line ? line->file : NULL));
            column_add(&lines, line ? line->line : 0);
        }
        n_frames += count;
        column_add(&ends, n_frames);
    }
    open_table(w, "locations", w->reach->locations.length);
    column_write(&ends, "end", w->out);
    literal_close('}', w->out);
    open_table(w, "frames", n_frames);
    column_write(&functions, "fn", w->out);
    column_write(&files, "file", w->out);
    column_write(&lines, "line", w->out);
    literal_close('}', w->out);
}

static void write_stacks(struct writer *w)
{
    struct column distances = {0}, locations = {0};
    const struct subset *stacks = &w->reach->stacks;
    for (size_t i = 0; i < stacks->length; i++) {
        const struct profile_stack *stack = profile_stack(w->profile, stacks->members[i]);
        column_add(&distances, i - stacks->places[stack->parent]); /* mostly 1, which is free */
        column_add(&locations, i ? w->reach->locations.places[stack->location] : 0);
    }
    open_table(w, "stacks", stacks->length);
    column_write(&distances, "distance", w->out);
    column_write(&locations, "location", w->out);
    literal_close('}', w->out);
}

static void write_tasks(struct writer *w)
{
    literal_open("processes", '[', w->out);
    for (size_t i = 0; i < w->reach->processes.length; i++) {
        const struct profile_process *process =
            profile_process(w->profile, w->reach->processes.members[i]);
        const struct profile_target *target = process->stint->target;
        literal_open(NULL, '[', w->out);
        literal_number(NULL, string_index(w, target->host), w->out);
        literal_number(NULL, string_index(w, target->container.id ? target->container.name : NULL),
                       w->out);
        literal_number(NULL, string_index(w, process->name), w->out);
        literal_number(NULL, process->pid, w->out);
        literal_number(NULL, process->container_pid, w->out);
        literal_close(']', w->out);
    }
    literal_close(']', w->out);

    struct column processes = {0}, tids = {0}, names = {0};
    for (size_t i = 0; i < w->reach->threads.length; i++) {
        const struct profile_thread *thread =
            profile_thread(w->profile, w->reach->threads.members[i]);
        column_add(&processes, w->reach->processes.places[thread->process]);
        column_add(&tids, thread->tid);
        column_add(&names, string_index(w, thread->name));
    }
    open_table(w, "threads", w->reach->threads.length);
    column_write(&processes, "process", w->out);
    column_write(&tids, "tid", w->out);
    column_write(&names, "name", w->out);
    literal_close('}', w->out);
}

/* The weights that a series would have if it were the one shown. */
static struct weights weights_of_other(const struct profile *profile, size_t index)
{
    struct profile shown = *profile_whole(profile);
    struct profile_series series = profile_series(&shown, index);
    shown.series = series.facts;
    shown.samples = series.samples;
    return weights_of(&shown);
}

/* For a series whose samples are spans of a thread's time. */
static void write_states(struct writer *w, const GArray *samples)
{
    struct column states = {0}, spans = {0};
    bool has_any = false;
    for (guint i = 0; mode_measures_time(profile_mode(w->profile)) && i < samples->len; i++) {
        const struct profile_sample *sample = &g_array_index(samples, struct profile_sample, i);
        Pcd__State state = profile_detail(w->profile, sample->detail)->state;
        has_any |= state;
        column_add(&states, state);
        column_add(&spans, profile_span_ns(w->profile, sample) / 1000);
    }
    literal_number("has_states", has_any, w->out);
    column_write(&states, "state", w->out);
    column_write(&spans, "span_us", w->out);
}

static void write_series(struct writer *w, size_t index)
{
    struct profile_series series = profile_series(w->profile, index);
    struct weights weights = index ? weights_of_other(w->profile, index) : w->analysis->weights;

    struct column times = {0}, periods = {0}, stacks = {0}, threads = {0}, cuts = {0};
    for (guint i = 0; i < series.samples->len; i++) {
        const struct profile_sample *sample =
            &g_array_index(series.samples, struct profile_sample, i);
        column_add(&times, MIN(sample->time_ns / 1000, LARGEST_NUMBER));
        column_add(&periods, MIN(sample->period, LARGEST_NUMBER));
        column_add(&stacks, w->reach->stacks.places[sample->stack]);
        column_add(&threads, w->reach->threads.places[sample->thread]);
        column_add(&cuts, profile_walk_is_cut(sample->walk));
    }
    open_table(w, NULL, series.samples->len);
    literal_text("event", series.facts->event, w->out);
    literal_text("unit", series.facts->unit, w->out);
    literal_text("choice", series.facts->choice, w->out);
    literal_number("frequency_hz", series.facts->frequency_hz, w->out);
    literal_number("events_per_weight", weights.events_per_sample, w->out);
    literal_number("ns_per_weight", weights.ns_per_sample, w->out);
    column_write(&times, "time_us", w->out);
    column_write(&periods, "period", w->out);
    column_write(&stacks, "stack", w->out);
    column_write(&threads, "thread", w->out);
    column_write(&cuts, "cut", w->out);
    write_states(w, series.samples);
    literal_close('}', w->out);
}

static void write_profile(const char *key, const struct page_side *side, GString *out)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) strings = g_string_new(NULL);
    OWNED(reach) reach = reach_new(side->analysis);
    struct writer w = {side->analysis, side->analysis->profile, reach, numbers, strings, out};
    literal_open(key, '{', out);
    literal_text("label", side->label, out);
    literal_number("scale", side->scale, out);
    literal_json("facts", facts_of(w.analysis), out);
    write_functions(&w, side->rows);
    write_locations(&w);
    write_stacks(&w);
    write_tasks(&w);
    excerpts_write(w.profile, &reach->locations, out);
    literal_open("series", '[', out);
    /* A comparison is of one series. */
    for (size_t i = 0; i < (side->label ? 1 : profile_n_series(w.profile)); i++)
        write_series(&w, i);
    literal_close(']', out);
    literal_open("strings", '[', out);
    g_string_append_len(out, strings->str, (gssize)strings->len);
    literal_close(']', out);
    literal_close('}', out);
}

static void close_document(GString *out)
{
    literal_close('}', out);
    g_string_truncate(out, out->len - 1);
}

void page_write_data(const struct analysis *analysis, GString *out)
{
    literal_open(NULL, '{', out);
    write_profile("profile", &(struct page_side){.analysis = analysis, .scale = 1}, out);
    close_document(out);
}

void page_write_comparison_data(const struct page_comparison *comparison, GString *out)
{
    static const char *const outcomes[] = {"same", "better", "worse", "inconclusive"};
    literal_open(NULL, '{', out);
    write_profile("profile", &comparison->new, out);
    write_profile("base", &comparison->base, out);
    literal_open("comparison", '{', out);
    literal_text("unit", comparison->unit, out);
    literal_text("outcome", outcomes[comparison->outcome], out);
    literal_open("lines", '[', out);
    for (guint i = 0; i < comparison->lines->len; i++)
        literal_text(NULL, comparison->lines->pdata[i], out);
    literal_close(']', out);
    literal_json("warnings", json_incref(comparison->warnings), out);
    literal_open("significant", '[', out);
    for (size_t i = 0; i < comparison->n_rows; i++)
        if (comparison->is_significant[i])
            literal_number(NULL, (double)i + 1, out);
    literal_close(']', out);
    literal_close('}', out);
    close_document(out);
}
