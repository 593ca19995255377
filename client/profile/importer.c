#include "profile/importer.h"

#include <math.h>

#include "base/pair_map.h"

enum {
    MAX_STACKS = 1 << 24,
    MAX_SAMPLES = 1 << 25,
};

/* Sums stay within an int64_t. */
#define MAX_TOTAL 0x1p62
/* A period is whole, so fractions are kept in billionths. */
#define FINEST_FRACTION 1e9

/* A series, with its samples' weights as the file has them. */
struct column {
    Pcd__Series *facts;
    GArray *samples;
    GArray *values;
    double total;
    bool has_fractions;
    bool has_negatives;
};

struct importer {
    struct profile *profile;
    GArray *columns;
    size_t usual;
    struct pair_map modules; /* these four give an index plus one */
    struct pair_map frames;
    struct pair_map processes;
    struct pair_map threads;
    struct pair_map stacks;
    GHashTable *stints;  /* by host and container */
    struct pair_map ids; /* numbers for pairs, which make longer keys fit */
    GArray *last_path;   /* the stacks of the last sample, from the outermost */
    size_t n_samples;
};

static void clear_column(void *element)
{
    struct column *column = element;
    message_free(column->facts);
    g_clear_pointer(&column->samples, g_array_unref);
    g_array_unref(column->values);
}

static struct column *column_at(const struct importer *importer, size_t index)
{
    return &g_array_index(importer->columns, struct column, index);
}

struct importer *importer_new(struct profile *profile)
{
    struct importer *importer = g_new0(struct importer, 1);
    importer->profile = profile;
    importer->columns = g_array_new(false, true, sizeof(struct column));
    g_array_set_clear_func(importer->columns, clear_column);
    importer->stints = g_hash_table_new(NULL, NULL);
    importer->last_path = g_array_new(false, true, sizeof(uint32_t));
    return importer;
}

void importer_free(struct importer *importer)
{
    if (!importer)
        return;
    struct pair_map *maps[] = {&importer->modules, &importer->frames, &importer->processes,
                               &importer->threads, &importer->stacks, &importer->ids};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        pair_map_clear(maps[i]);
    g_hash_table_unref(importer->stints);
    g_array_unref(importer->last_path);
    g_array_unref(importer->columns);
    g_free(importer);
}

struct profile *importer_profile(const struct importer *importer)
{
    return importer->profile;
}

bool importer_begin(struct importer *importer, const Pcd__Series *series, size_t n_series,
                    size_t usual, struct error *err)
{
    if (!importer->columns->len) {
        importer->usual = usual;
        for (size_t i = 0; i < n_series; i++) {
            struct column column = {
                .facts = message_copy(&series[i].base),
                .samples = g_array_new(false, true, sizeof(struct profile_sample)),
                .values = g_array_new(false, false, sizeof(double)),
            };
            g_array_append_val(importer->columns, column);
        }
    }
    for (size_t i = 0; i < n_series; i++) {
        Pcd__Series *ours = column_at(importer, i)->facts;
        if (n_series != importer->columns->len || !g_str_equal(ours->event, series[i].event) ||
            !g_str_equal(ours->unit, series[i].unit))
            return error_set(err, ERROR_FAILED, 0, "report on each by itself",
                             "its sample types differ from those of the file before it, so they "
                             "cannot be merged");
        ours->period = MIN(ours->period, series[i].period);
        if (ours->frequency_hz != series[i].frequency_hz)
            ours->frequency_hz = 0;
    }
    return true;
}

/* ---- Tables ---- */

static uint32_t id_of(struct importer *importer, const char *text, uint32_t number)
{
    uint32_t id = pair_map_get(&importer->ids, (uintptr_t)text, number);
    if (!id) {
        id = (uint32_t)importer->ids.count + 1;
        pair_map_put(&importer->ids, (uintptr_t)text, number, id);
    }
    return id;
}

/* The index of the element with this key, which is appended if there is none. */
static uint32_t intern(struct pair_map *map, uint64_t a, uint32_t b, GArray *array,
                       const void *element)
{
    uint32_t number = pair_map_get(map, a, b);
    if (!number) {
        number = g_array_append_vals(array, element, 1)->len;
        pair_map_put(map, a, b, number);
    }
    return number - 1;
}

uint32_t importer_module(struct importer *importer, Pcd__Module__Kind kind, const char *path,
                         const char *build_id)
{
    const char *empty = profile_string(importer->profile, "");
    return intern(&importer->modules, (uintptr_t)path, id_of(importer, build_id, kind),
                  importer->profile->modules,
                  &(struct profile_module){kind, path, build_id, empty, empty, empty});
}

uint32_t importer_frame(struct importer *importer, uint32_t module, const char *name)
{
    struct profile *profile = importer->profile;
    guint n_before = profile->locations->len;
    uint32_t index = intern(&importer->frames, (uintptr_t)name, module, profile->locations,
                            &(struct profile_location){
                                .module = module, .first_line = profile->lines->len, .n_lines = 1});
    if (index == n_before) {
        struct profile_line line = {.function = name, .file = profile_string(profile, "")};
        g_array_append_val(profile->lines, line);
    }
    return index;
}

static const char *or_empty(const struct importer *importer, const char *text)
{
    return text ? text : profile_string(importer->profile, "");
}

static struct profile_stint *new_stint(const struct importer *importer, struct importer_task task)
{
    const char *empty = or_empty(importer, NULL);
    struct profile_stint *stint = g_new0(struct profile_stint, 1);
    stint->target = g_new0(struct profile_target, 1);
    stint->target->host = or_empty(importer, task.host);
    stint->target->name = or_empty(importer, task.container);
    stint->target->kind =
        task.container ? PCD__TARGET__KIND__CONTAINER : PCD__TARGET__KIND__PROCESS;
    if (task.container)
        stint->target->container = (struct profile_container){empty, task.container, empty, empty};
    g_ptr_array_add(importer->profile->targets, stint->target);
    g_ptr_array_add(importer->profile->stints, stint);
    return stint;
}

uint32_t importer_thread(struct importer *importer, struct importer_task task)
{
    uint32_t place = id_of(importer, task.host, id_of(importer, task.container, 0));
    struct profile_stint *stint = g_hash_table_lookup(importer->stints, GUINT_TO_POINTER(place));
    if (!stint) {
        stint = new_stint(importer, task);
        g_hash_table_insert(importer->stints, GUINT_TO_POINTER(place), stint);
    }
    uint32_t process = intern(
        &importer->processes, place, id_of(importer, task.process, task.pid),
        importer->profile->processes,
        &(struct profile_process){stint, task.pid, .name = or_empty(importer, task.process)});
    return intern(
        &importer->threads, process, id_of(importer, task.thread, task.tid),
        importer->profile->threads,
        &(struct profile_thread){process, task.tid, .name = or_empty(importer, task.thread)});
}

/* ---- Samples ---- */

/* Files are often sorted, so most of a stack is that of the sample before, and needs no search. */
static uint32_t stack_of(struct importer *importer, const uint32_t *locations, guint depth)
{
    struct profile *profile = importer->profile;
    guint n_known = MIN(depth, importer->last_path->len);
    uint32_t *path = (uint32_t *)g_array_set_size(importer->last_path, depth)->data;
    guint i = 0;
    while (i < n_known && profile_stack(profile, path[i])->location == locations[i])
        i++;
    for (; i < depth; i++) {
        struct profile_stack stack = {i ? path[i - 1] : 0, locations[i], i + 1};
        /* New frames are added in a run, so a stack's first child is often right after it. */
        uint32_t next = stack.parent + 1;
        bool is_next = next < profile->stacks->len &&
                       profile_stack(profile, next)->parent == stack.parent &&
                       profile_stack(profile, next)->location == stack.location;
        path[i] = is_next ? next
                          : intern(&importer->stacks, stack.parent, stack.location, profile->stacks,
                                   &stack);
    }
    return path[depth - 1];
}

static uint32_t no_stack(struct importer *importer)
{
    const char *empty = or_empty(importer, NULL);
    uint32_t module = importer_module(importer, PCD__MODULE__KIND__MEMORY, empty, empty);
    uint32_t location =
        importer_frame(importer, module, profile_string(importer->profile, "[no stack]"));
    return stack_of(importer, &location, 1);
}

bool importer_add(struct importer *importer, uint32_t thread, const GArray *locations, bool is_cut,
                  const double *values, struct error *err)
{
    if (locations->len > PROFILE_MAX_DEPTH)
        return error_set(err, ERROR_LIMIT, 0, "cut its stacks to their innermost frames",
                         "a stack is %u frames deep, and the limit is %d", locations->len,
                         PROFILE_MAX_DEPTH);
    if (importer->profile->stacks->len > MAX_STACKS || importer->n_samples > MAX_SAMPLES)
        return error_set(err, ERROR_LIMIT, 0, "split it, or profile for a shorter time",
                         "it has more than %d distinct frames or %d values", MAX_STACKS,
                         MAX_SAMPLES);
    struct profile_sample sample = {
        .stack = locations->len ? stack_of(importer, (uint32_t *)locations->data, locations->len)
                                : no_stack(importer),
        .thread = thread,
        .walk = is_cut ? PCD__WALK__WALK_CUT_NO_RULE : PCD__WALK__WALK_COMPLETE,
    };
    for (guint i = 0; i < importer->columns->len; i++) {
        struct column *column = column_at(importer, i);
        column->has_negatives |= values[i] < 0;
        if (values[i] <= 0)
            continue;
        column->has_fractions |= values[i] != floor(values[i]);
        column->total += values[i];
        if (column->total > MAX_TOTAL)
            return error_set(err, ERROR_LIMIT, 0, "write it again in a larger unit",
                             "its weights add up to more than 2^62");
        g_array_append_val(column->samples, sample);
        g_array_append_val(column->values, values[i]);
        importer->n_samples++;
    }
    return true;
}

static struct profile_series finish_column(struct column *column)
{
    double scale = column->has_fractions ? FINEST_FRACTION : 1;
    while (scale > 1 && column->total * scale > MAX_TOTAL)
        scale /= 10;
    for (guint i = 0; i < column->samples->len; i++)
        g_array_index(column->samples, struct profile_sample, i).period =
            (uint64_t)MAX(llround(g_array_index(column->values, double, i) * scale), 1);
    if (column->has_fractions) {
        column->facts->period = (uint64_t)scale;
        /* What is not whole counts no samples. */
        Pcd__Series facts = *column->facts;
        facts.event = facts.unit = "weight";
        Pcd__Series *renamed = message_copy(&facts.base);
        message_free(column->facts);
        column->facts = renamed;
    }
    return (struct profile_series){MOVE(column->facts), MOVE(column->samples)};
}

static bool refuse_negatives(const struct column *column, struct error *err)
{
    return error_set(
        err, ERROR_UNSUPPORTED, 0, "give the two profiles that it was made of to `pcctl diff`",
        "%s has negative values, so it is a difference between profiles", column->facts->event);
}

bool importer_finish(struct importer *importer, const char *event, struct error *err)
{
    struct profile *profile = importer->profile;
    if (!profile->threads->len)
        importer_thread(importer, (struct importer_task){0});
    size_t shown = importer->usual;
    for (size_t i = 0; i < importer->columns->len; i++) {
        const struct column *column = column_at(importer, i);
        if (column->has_negatives && event && g_str_equal(event, column->facts->event))
            return refuse_negatives(column, err);
        if (column_at(importer, importer->usual)->has_negatives && !column->has_negatives)
            shown = i;
    }
    if (column_at(importer, shown)->has_negatives)
        return refuse_negatives(column_at(importer, shown), err);

    for (size_t i = 0; i < importer->columns->len; i++) {
        struct column *column = column_at(importer, i);
        if (column->has_negatives) {
            profile_warnf(profile, "negative_values", "",
                          "%s is left out, because it has negative values", column->facts->event);
            continue;
        }
        struct profile_series series = finish_column(column);
        if (i == shown) {
            g_array_unref(profile->samples);
            profile->series = series.facts;
            profile->samples = series.samples;
        } else {
            g_array_append_val(profile->other_series, series);
        }
    }
    return true;
}
