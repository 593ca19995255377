/* pprof.c: a profile for `go tool pprof` and the stores that share its format. */
#include <inttypes.h>
#include <math.h>
#include <zlib.h>

#include "base/pair_map.h"
#include "base/text.h"
#include "export/format.h"
#include "export/summary.h"
#include "pprof.pb-c.h"

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    DEFAULT_MEMORY_LEVEL = 8,
    MAX_LABELS = 6,
};

/* Every ID is a place in its table, from 1, as some stores insist. */
struct builder {
    const struct analysis *analysis;
    GPtrArray *memory; /* all that the messages point to */
    GPtrArray *strings;
    GHashTable *string_ids;
    GPtrArray *mappings;
    struct pair_map mapping_ids; /* by the string IDs of path and build ID */
    GPtrArray *functions;
    GPtrArray *locations;
    GPtrArray *samples;
    size_t n_types;
    uint32_t *location_ids; /* by the profile's location; 0 for one that no sample has */
    uint64_t truncated;     /* the location that marks a cut stack, or 0 */
};

static void *allocate(struct builder *b, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(b->memory, memory);
    return memory;
}

static void *new_message(struct builder *b, const ProtobufCMessageDescriptor *type,
                         GPtrArray *table)
{
    void *message = allocate(b, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    if (table)
        g_ptr_array_add(table, message);
    return message;
}

/* pprof prints its strings on a terminal as they are. */
static int64_t string_id(struct builder *b, const char *untrusted)
{
    g_autofree char *text = text_printable(untrusted);
    void *id;
    if (!g_hash_table_lookup_extended(b->string_ids, text, NULL, &id)) {
        id = GUINT_TO_POINTER(b->strings->len);
        g_hash_table_insert(b->string_ids, text, id);
        g_ptr_array_add(b->strings, MOVE(text));
    }
    return GPOINTER_TO_UINT(id);
}

static Pprof__Mapping *mapping_of(struct builder *b, const struct profile_module *module)
{
    int64_t path = string_id(b, module->path);
    int64_t build_id = string_id(b, module->build_id);
    uint32_t id = pair_map_get(&b->mapping_ids, (uint64_t)path, (uint32_t)build_id);
    if (id)
        return b->mappings->pdata[id - 1];
    Pprof__Mapping *mapping = new_message(b, &pprof__mapping__descriptor, b->mappings);
    mapping->id = b->mappings->len;
    mapping->filename = path;
    mapping->build_id = build_id;
    mapping->has_functions = true; /* or pprof would look for that path on its own machine */
    pair_map_put(&b->mapping_ids, (uint64_t)path, (uint32_t)build_id, b->mappings->len);
    return mapping;
}

static uint64_t add_function(struct builder *b, const char *name, const char *file)
{
    Pprof__Function *function = new_message(b, &pprof__function__descriptor, b->functions);
    function->id = b->functions->len;
    function->name = string_id(b, name);
    function->filename = string_id(b, file);
    return function->id;
}

static Pprof__Location *add_location(struct builder *b, size_t n_lines)
{
    Pprof__Location *location = new_message(b, &pprof__location__descriptor, b->locations);
    location->id = b->locations->len;
    location->n_line = n_lines;
    location->line = allocate(b, n_lines, sizeof(Pprof__Line *));
    for (size_t i = 0; i < n_lines; i++)
        location->line[i] = new_message(b, &pprof__line__descriptor, NULL);
    return location;
}

/* The names of what a filter left out must not stay in the file. */
static bool *find_used_locations(const struct profile *profile)
{
    bool *is_used = g_new0(bool, profile->locations->len + 1);
    g_autofree bool *is_reached = g_new0(bool, profile->stacks->len);
    for (guint i = 0; i < profile->samples->len; i++)
        is_reached[profile_sample(profile, i)->stack] = true;
    for (guint i = profile->stacks->len; i-- > 1;) {
        is_reached[profile_stack(profile, i)->parent] |= is_reached[i];
        is_used[profile_stack(profile, i)->location] |= is_reached[i];
    }
    return is_used;
}

/* pprof takes the first mapping for the program's. */
static void map_program_first(struct builder *b, const bool *is_used)
{
    const struct profile *profile = b->analysis->profile;
    for (guint i = 0; i < profile->locations->len && !b->mappings->len; i++) {
        const struct profile_module *module =
            profile_module(profile, profile_location(profile, i)->module);
        if (is_used[i] && *module->path == '/' && !strstr(module->path, ".so"))
            mapping_of(b, module);
    }
}

static void add_code(struct builder *b)
{
    const struct profile *profile = b->analysis->profile;
    const struct function_table *functions = b->analysis->functions;
    /* A line has no file of its own, so a function with code in two files is listed twice. */
    OWNED_PAIR_MAP function_ids = {0};
    g_autofree bool *is_used = find_used_locations(profile);
    map_program_first(b, is_used);
    for (guint i = 0; i < profile->locations->len; i++) {
        if (!is_used[i])
            continue;
        const struct profile_location *ours = profile_location(profile, i);
        size_t n_lines;
        const uint32_t *indexes = function_table_at(functions, i, &n_lines);
        Pprof__Location *location = add_location(b, n_lines);
        b->location_ids[i] = b->locations->len;
        Pprof__Mapping *mapping = mapping_of(b, profile_module(profile, ours->module));
        mapping->memory_limit = MAX(mapping->memory_limit, ours->offset + 1);
        location->mapping_id = mapping->id;
        location->address = ours->offset;
        for (size_t j = 0; j < n_lines; j++) {
            const struct function *function = function_table_get(functions, indexes[j]);
            const struct profile_line *line =
                ours->n_lines ? profile_line(profile, ours->first_line + j) : NULL;
            const char *file = line && *line->file ? line->file : function->file;
            uint64_t id = pair_map_get(&function_ids, (uintptr_t)file, indexes[j]);
            if (!id) {
                id = add_function(b, function->name, file);
                pair_map_put(&function_ids, (uintptr_t)file, indexes[j], (uint32_t)id);
            }
            Pprof__Function *written = b->functions->pdata[id - 1];
            if (line && !written->start_line)
                written->start_line = line->start_line;
            location->line[j]->function_id = id;
            location->line[j]->line = line ? line->line : 0;
        }
    }
}

static uint64_t truncated_location(struct builder *b)
{
    if (!b->truncated) {
        Pprof__Location *location = add_location(b, 1);
        location->line[0]->function_id = add_function(b, "[truncated]", "");
        b->truncated = location->id;
    }
    return b->truncated;
}

static void add_label(struct builder *b, Pprof__Sample *sample, const char *key, const char *text,
                      uint32_t number)
{
    if (!number && (!text || !*text))
        return;
    Pprof__Label *label = new_message(b, &pprof__label__descriptor, NULL);
    label->key = string_id(b, key);
    label->str = text ? string_id(b, text) : 0;
    label->num = number;
    sample->label[sample->n_label++] = label;
}

static void add_sample(struct builder *b, const struct profile_sample *ours)
{
    const struct profile *profile = b->analysis->profile;
    Pprof__Sample *sample = new_message(b, &pprof__sample__descriptor, b->samples);
    sample->n_value = b->n_types;
    sample->value = allocate(b, sample->n_value, sizeof(int64_t));
    sample->location_id =
        allocate(b, profile_stack(profile, ours->stack)->depth + 1, sizeof(uint64_t));
    for (uint32_t at = ours->stack; at; at = profile_stack(profile, at)->parent)
        sample->location_id[sample->n_location_id++] =
            b->location_ids[profile_stack(profile, at)->location];
    if (profile_walk_is_cut(ours->walk))
        sample->location_id[sample->n_location_id++] = truncated_location(b);

    const struct profile_thread *thread = profile_thread(profile, ours->thread);
    const struct profile_process *process = profile_process(profile, thread->process);
    sample->label = allocate(b, MAX_LABELS, sizeof(Pprof__Label *));
    add_label(b, sample, "host", process->stint->target->host, 0);
    add_label(b, sample, "container", process->stint->target->container.name, 0);
    add_label(b, sample, "process", process->name, 0);
    add_label(b, sample, "thread", thread->name, 0);
    add_label(b, sample, "pid", NULL, process->pid);
    add_label(b, sample, "tid", NULL, thread->tid);
}

/* The second value is CPU time where that is known, and else the event's own count. */
static double second_value_of_a_sample(struct weights weights)
{
    return weights.ns_per_sample > 0 ? weights.ns_per_sample : weights.events_per_sample;
}

static void add_samples(struct builder *b)
{
    const struct profile *profile = b->analysis->profile;
    struct weights weights = b->analysis->weights;
    OWNED_PAIR_MAP numbers = {0};
    g_autofree double *sums = g_new0(double, profile->samples->len + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *ours = profile_sample(profile, i);
        uint64_t key = (uint64_t)ours->thread << 1 | profile_walk_is_cut(ours->walk);
        uint32_t number = pair_map_get(&numbers, key, ours->stack);
        if (!number) {
            add_sample(b, ours);
            number = b->samples->len;
            pair_map_put(&numbers, key, ours->stack, number);
        }
        sums[number - 1] += weights_apply(weights, ours);
    }
    double carry = 0;
    for (guint i = 0; i < b->samples->len; i++) {
        Pprof__Sample *sample = b->samples->pdata[i];
        if (b->n_types == 1) {
            sample->value[0] = llround(
                sums[i] * (profile->origin == PROFILE_RECORDED ? 1 : weights.events_per_sample));
            continue;
        }
        sample->value[0] = weights_round(sums[i], &carry);
        sample->value[1] = llround(sums[i] * second_value_of_a_sample(weights));
    }
}

static Pprof__ValueType *value_type(struct builder *b, const char *type, const char *unit)
{
    Pprof__ValueType *value = new_message(b, &pprof__value_type__descriptor, NULL);
    value->type = string_id(b, type);
    value->unit = string_id(b, unit);
    return value;
}

/* An import that is no count of samples at a known period keeps the one type that it has. */
static size_t count_types(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    bool has_period = analysis->weights.ns_per_sample > 0 || profile->series->period > 1;
    return weights_count_samples(profile) && (profile->origin == PROFILE_RECORDED || has_period)
               ? 2
               : 1;
}

static void add_types(struct builder *b, Pprof__Profile *message)
{
    const Pcd__Series *series = b->analysis->profile->series;
    struct weights weights = b->analysis->weights;
    message->n_sample_type = b->n_types;
    message->sample_type = allocate(b, b->n_types, sizeof(Pprof__ValueType *));
    if (weights.keeps_fractions) { /* pprof has only whole numbers */
        g_autofree char *scaled = g_strdup_printf("weight_times_%" PRIu64, series->period);
        message->sample_type[0] = value_type(b, scaled, "count");
    } else if (b->n_types == 1) {
        message->sample_type[0] = value_type(
            b, series->event, g_str_equal(series->unit, "samples") ? "count" : series->unit);
    } else {
        message->sample_type[0] = value_type(b, "samples", "count");
        message->sample_type[1] = message->period_type =
            weights.ns_per_sample > 0 ? value_type(b, "cpu", "nanoseconds")
                                      : value_type(b, series->event, "count");
        message->period = llround(second_value_of_a_sample(weights));
    }
}

static void add_times(const struct profile *profile, Pprof__Profile *message)
{
    uint64_t from_ns = MIN(profile->from_ns, profile->duration_ns);
    message->time_nanos = (int64_t)((uint64_t)profile->start_unix_ns + from_ns);
    message->duration_nanos = (int64_t)profile_covered_ns(profile);
}

static void add_comments(struct builder *b, Pprof__Profile *message)
{
    g_autoptr(GPtrArray) lines = summary_lines(b->analysis);
    g_ptr_array_extend_and_steal(lines, summary_warning_lines(b->analysis->profile, G_MAXUINT));
    const char *extent = profile_extent_comment(profile_extent(b->analysis->profile));
    if (extent)
        g_ptr_array_add(lines, g_strdup(extent));
    message->n_comment = lines->len;
    message->comment = allocate(b, lines->len, sizeof(int64_t));
    for (guint i = 0; i < lines->len; i++)
        message->comment[i] = string_id(b, lines->pdata[i]);
}

static void append_gzipped(const Pprof__Profile *message, GString *out)
{
    g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(message));
    z_stream zip = {.next_in = packed, .avail_in = (uInt)pprof__profile__pack(message, packed)};
    if (deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    size_t start = out->len;
    zip.avail_out = (uInt)deflateBound(&zip, zip.avail_in);
    zip.next_out = (Bytef *)g_string_set_size(out, start + zip.avail_out)->str + start;
    deflate(&zip, Z_FINISH);
    g_string_set_size(out, start + zip.total_out);
    deflateEnd(&zip);
}

#define LEND(field, array)                                                                         \
    (message.field = (void *)(array)->pdata, message.n_##field = (array)->len)

void pprof_write(const struct analysis *analysis, GString *out)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) mappings = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GPtrArray) locations = g_ptr_array_new();
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    g_autofree uint32_t *location_ids = g_new0(uint32_t, analysis->profile->locations->len + 1);
    struct builder b = {.analysis = analysis,
                        .memory = memory,
                        .strings = strings,
                        .string_ids = string_ids,
                        .mappings = mappings,
                        .functions = functions,
                        .locations = locations,
                        .samples = samples,
                        .n_types = count_types(analysis),
                        .location_ids = location_ids};
    string_id(&b, "");
    add_code(&b);
    add_samples(&b);
    pair_map_clear(&b.mapping_ids);

    Pprof__Profile message = PPROF__PROFILE__INIT;
    add_types(&b, &message);
    add_times(analysis->profile, &message);
    add_comments(&b, &message);
    LEND(sample, samples);
    LEND(mapping, mappings);
    LEND(location, locations);
    LEND(function, functions);
    LEND(string_table, strings);
    append_gzipped(&message, out);
}
