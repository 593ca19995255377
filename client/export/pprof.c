#include "export/pprof.h"

#include <inttypes.h>
#include <math.h>
#include <zlib.h>

#include "base/pair_map.h"
#include "base/text.h"
#include "export/format.h"
#include "export/summary.h"

enum {
    GZIP_WINDOW_BITS = 15 + 16,
    DEFAULT_MEMORY_LEVEL = 8,
    MAX_LABELS = 6,
};

/* Every ID is a place in its table, from 1, as some stores insist. */
struct pprof {
    const struct profile *profile;
    const struct function_table *names;
    const GArray *chosen; /* the profile's samples that it holds */
    struct weights weights;
    bool is_for_store;
    Pprof__Profile message;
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

static void *allocate(struct pprof *b, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(b->memory, memory);
    return memory;
}

static void *new_message(struct pprof *b, const ProtobufCMessageDescriptor *type, GPtrArray *table)
{
    void *message = allocate(b, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    if (table)
        g_ptr_array_add(table, message);
    return message;
}

/* pprof prints its strings on a terminal as they are. */
static int64_t string_id(struct pprof *b, const char *untrusted)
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

static Pprof__Mapping *mapping_of(struct pprof *b, const struct profile_module *module)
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

static uint64_t add_function(struct pprof *b, const char *name, const char *file)
{
    Pprof__Function *function = new_message(b, &pprof__function__descriptor, b->functions);
    function->id = b->functions->len;
    function->name = string_id(b, name);
    function->filename = string_id(b, file);
    return function->id;
}

static Pprof__Location *add_location(struct pprof *b, size_t n_lines)
{
    Pprof__Location *location = new_message(b, &pprof__location__descriptor, b->locations);
    location->id = b->locations->len;
    location->n_line = n_lines;
    location->line = allocate(b, n_lines, sizeof(Pprof__Line *));
    for (size_t i = 0; i < n_lines; i++)
        location->line[i] = new_message(b, &pprof__line__descriptor, NULL);
    return location;
}

static const struct profile_sample *chosen_sample(const struct pprof *b, guint index)
{
    return &g_array_index(b->chosen, struct profile_sample, index);
}

/* The names of what a filter left out must not stay in the file. */
static bool *find_used_locations(const struct pprof *b)
{
    const struct profile *profile = b->profile;
    bool *is_used = g_new0(bool, profile->locations->len + 1);
    g_autofree bool *is_reached = g_new0(bool, profile->stacks->len);
    for (guint i = 0; i < b->chosen->len; i++)
        is_reached[chosen_sample(b, i)->stack] = true;
    for (guint i = profile->stacks->len; i-- > 1;) {
        is_reached[profile_stack(profile, i)->parent] |= is_reached[i];
        is_used[profile_stack(profile, i)->location] |= is_reached[i];
    }
    return is_used;
}

/* pprof takes the first mapping for the program's. */
static void map_program_first(struct pprof *b, const bool *is_used)
{
    const struct profile *profile = b->profile;
    for (guint i = 0; i < profile->locations->len && !b->mappings->len; i++) {
        const struct profile_module *module =
            profile_module(profile, profile_location(profile, i)->module);
        if (is_used[i] && *module->path == '/' && !strstr(module->path, ".so"))
            mapping_of(b, module);
    }
}

static void add_code(struct pprof *b)
{
    const struct profile *profile = b->profile;
    const struct function_table *functions = b->names;
    /* A line has no file of its own, so a function with code in two files is listed twice. */
    OWNED_PAIR_MAP function_ids = {0};
    g_autofree bool *is_used = find_used_locations(b);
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

static uint64_t truncated_location(struct pprof *b)
{
    if (!b->truncated) {
        Pprof__Location *location = add_location(b, 1);
        location->line[0]->function_id = add_function(b, "[truncated]", "");
        b->truncated = location->id;
    }
    return b->truncated;
}

static void add_label(struct pprof *b, Pprof__Sample *sample, const char *key, const char *text,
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

static void add_sample(struct pprof *b, const struct profile_sample *ours)
{
    const struct profile *profile = b->profile;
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
    if (b->is_for_store) {
        add_label(b, sample, "process", process->name, 0);
        return;
    }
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

static void add_samples(struct pprof *b)
{
    const struct profile *profile = b->profile;
    struct weights weights = b->weights;
    OWNED_PAIR_MAP numbers = {0};
    g_autofree double *sums = g_new0(double, b->chosen->len + 1);
    for (guint i = 0; i < b->chosen->len; i++) {
        const struct profile_sample *ours = chosen_sample(b, i);
        uint64_t owner =
            b->is_for_store ? (uintptr_t)profile_process_of(profile, ours)->name : ours->thread;
        uint64_t key = owner << 1 | profile_walk_is_cut(ours->walk);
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

static Pprof__ValueType *value_type(struct pprof *b, const char *type, const char *unit)
{
    Pprof__ValueType *value = new_message(b, &pprof__value_type__descriptor, NULL);
    value->type = string_id(b, type);
    value->unit = string_id(b, unit);
    return value;
}

/* An import that is no count of samples at a known period keeps the one type that it has. */
static size_t count_types(const struct pprof *b)
{
    const struct profile *profile = b->profile;
    bool has_period = b->weights.ns_per_sample > 0 || profile->series->period > 1;
    return weights_count_samples(profile) && (profile->origin == PROFILE_RECORDED || has_period)
               ? 2
               : 1;
}

static void add_types(struct pprof *b, Pprof__Profile *message)
{
    const Pcd__Series *series = b->profile->series;
    struct weights weights = b->weights;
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

static void add_comments(struct pprof *b, const struct analysis *analysis)
{
    Pprof__Profile *message = &b->message;
    g_autoptr(GPtrArray) lines = summary_lines(analysis);
    g_ptr_array_extend_and_steal(lines, summary_warning_lines(b->profile, G_MAXUINT));
    const char *extent = profile_extent_comment(profile_extent(b->profile));
    if (extent)
        g_ptr_array_add(lines, g_strdup(extent));
    message->n_comment = lines->len;
    message->comment = allocate(b, lines->len, sizeof(int64_t));
    for (guint i = 0; i < lines->len; i++)
        message->comment[i] = string_id(b, lines->pdata[i]);
}

void pprof_append_gzipped(const ProtobufCMessage *message, GString *out)
{
    g_autofree uint8_t *packed = g_malloc(protobuf_c_message_get_packed_size(message));
    z_stream zip = {.next_in = packed, .avail_in = (uInt)protobuf_c_message_pack(message, packed)};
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
    (b->message.field = (void *)(array)->pdata, b->message.n_##field = (array)->len)

/* `analysis` gives the comments. A store gets none, and passes NULL. */
static struct pprof *build(struct pprof source, const struct analysis *analysis)
{
    struct pprof *b = g_memdup2(&source, sizeof source);
    pprof__profile__init(&b->message);
    b->memory = g_ptr_array_new_with_free_func(g_free);
    b->strings = g_ptr_array_new_with_free_func(g_free);
    b->string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    b->mappings = g_ptr_array_new();
    b->functions = g_ptr_array_new();
    b->locations = g_ptr_array_new();
    b->samples = g_ptr_array_new();
    b->n_types = count_types(b);
    b->location_ids = allocate(b, b->profile->locations->len + 1, sizeof(uint32_t));
    string_id(b, "");
    add_code(b);
    add_samples(b);
    add_types(b, &b->message);
    add_times(b->profile, &b->message);
    if (analysis)
        add_comments(b, analysis);
    LEND(sample, b->samples);
    LEND(mapping, b->mappings);
    LEND(location, b->locations);
    LEND(function, b->functions);
    LEND(string_table, b->strings);
    return b;
}

struct pprof *pprof_for_store(const struct profile *profile, const struct function_table *functions,
                              struct weights weights, const GArray *samples)
{
    return build((struct pprof){.profile = profile,
                                .names = functions,
                                .chosen = samples,
                                .weights = weights,
                                .is_for_store = true},
                 NULL);
}

void pprof_free(struct pprof *b)
{
    if (!b)
        return;
    pair_map_clear(&b->mapping_ids);
    g_hash_table_unref(b->string_ids);
    GPtrArray *arrays[] = {b->memory,    b->strings,   b->mappings,
                           b->functions, b->locations, b->samples};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_free(b);
}

const Pprof__Profile *pprof_message(const struct pprof *b)
{
    return &b->message;
}

void pprof_write(const struct analysis *analysis, GString *out)
{
    OWNED(pprof) whole = build((struct pprof){.profile = analysis->profile,
                                              .names = analysis->functions,
                                              .chosen = analysis->profile->samples,
                                              .weights = analysis->weights},
                               analysis);
    pprof_append_gzipped(&whole->message.base, out);
}
