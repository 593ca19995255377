#include "profile/pprof_reader.h"

#include "base/clock.h"
#include "base/pair_map.h"
#include "pprof.pb-c.h"
#include "profile/arena.h"

#define DAMAGE_HINT "copy it again from where it was made, as a binary file"

enum {
    MAX_SERIES = 64,
    MAX_NOTES = 32,
    /* Honest files need about 10 bytes of memory for each of theirs. */
    MEMORY_PER_BYTE = 40,
    LEAST_MEMORY = 1 << 20,
};
#define MOST_MEMORY ((size_t)2 << 30)

enum table {
    MAPPINGS,
    FUNCTIONS,
    LOCATIONS,
};

struct reader {
    struct importer *importer;
    struct profile *profile;
    const Pprof__Profile *message;
    const char **strings;
    struct pair_map places;  /* by ID and table: a place in the message, from 1 */
    uint32_t first_location; /* the message's are in the profile from here on, in order */
    bool is_bad;             /* sticks */
};

/* A pprof begins with a small message or a number, so its first bytes are seldom all text. */
bool pprof_reader_recognizes(const uint8_t *bytes, size_t size)
{
    static const uint8_t first_tags[] = {0x0a, 0x12, 0x1a, 0x22, 0x2a, 0x32, 0x38,
                                         0x40, 0x48, 0x50, 0x5a, 0x60, 0x6a, 0x70};
    if (!size || !memchr(first_tags, *bytes, sizeof first_tags))
        return false;
    for (size_t i = 1; i + 2 < MIN(size, 64); i++)
        if (!bytes[i] || (bytes[i] == 0x08 && (bytes[i + 2] == 0x10 || bytes[i - 1] < '\t')))
            return true;
    return memchr(bytes, '\0', size);
}

static const char *string_of(struct reader *r, int64_t id)
{
    r->is_bad |= (uint64_t)id >= r->message->n_string_table;
    return r->strings[r->is_bad ? 0 : id];
}

static size_t place_of(struct reader *r, enum table table, uint64_t id)
{
    uint32_t number = pair_map_get(&r->places, id, table);
    r->is_bad |= !number;
    return number ? number - 1 : 0;
}

/* ---- Series ---- */

static bool has_type(struct reader *r, const char *type)
{
    for (size_t i = 0; i < r->message->n_sample_type; i++)
        if (g_str_equal(string_of(r, r->message->sample_type[i]->type), type))
            return true;
    return false;
}

static bool is_cpu_time(struct reader *r, const Pprof__ValueType *type)
{
    return type && g_str_equal(string_of(r, type->type), "cpu") &&
           g_str_equal(string_of(r, type->unit), "nanoseconds");
}

/* The type that was sampled on is weighed in samples, as a recording's event is. */
static Pcd__Series series_of(struct reader *r, const Pprof__ValueType *type)
{
    const Pprof__ValueType *paced = r->message->period > 1 ? r->message->period_type : NULL;
    Pcd__Series series = PCD__SERIES__INIT;
    series.event = (char *)string_of(r, type->type);
    series.unit = (char *)string_of(r, type->unit);
    series.period = 1;
    series.period_is_time = series.follows_cpu = is_cpu_time(r, type);
    if (g_str_equal(series.event, "samples")) {
        series.unit = "samples";
        series.follows_cpu = is_cpu_time(r, paced);
        if (series.follows_cpu)
            series.frequency_hz = (uint32_t)((double)NS_PER_S / (double)r->message->period + 0.5);
    } else if (paced && string_of(r, paced->type) == series.event &&
               string_of(r, paced->unit) == series.unit &&
               (series.period_is_time || has_type(r, "samples"))) {
        series.unit = "samples";
        series.period = (uint64_t)r->message->period;
    }
    series.mode = series.follows_cpu                         ? "cpu"
                  : g_str_has_prefix(series.event, "alloc_") ? "alloc"
                  : g_str_has_prefix(series.event, "inuse_") ? "memory"
                                                             : "";
    return series;
}

static bool begin(struct reader *r, struct error *err)
{
    const Pprof__Profile *message = r->message;
    Pcd__Series series[MAX_SERIES];
    size_t usual = message->n_sample_type - 1;
    for (size_t i = 0; i < message->n_sample_type; i++) {
        series[i] = series_of(r, message->sample_type[i]);
        if (message->default_sample_type &&
            series[i].event == string_of(r, message->default_sample_type))
            usual = i;
    }
    return importer_begin(r->importer, series, message->n_sample_type, usual, err);
}

static void add_facts(struct reader *r)
{
    struct profile *profile = r->profile;
    const Pprof__Profile *message = r->message;
    if (message->time_nanos > 0 &&
        (!profile->start_unix_ns || message->time_nanos < profile->start_unix_ns))
        profile->start_unix_ns = message->time_nanos;
    profile->duration_ns += (uint64_t)MAX(message->duration_nanos, 0);
    enum profile_extent extent = EXTENT_UNKNOWN;
    for (size_t i = 0; i < message->n_comment; i++) {
        const char *comment = string_of(r, message->comment[i]);
        if (g_str_equal(comment, profile_extent_comment(EXTENT_TIMED)))
            extent = EXTENT_TIMED;
        else if (g_str_equal(comment, profile_extent_comment(EXTENT_WHOLE_JOB)))
            extent = EXTENT_WHOLE_JOB;
        else if (profile->notes->len < MAX_NOTES)
            g_ptr_array_add(profile->notes, (char *)comment);
    }
    profile->stated_extents |= extent;
}

/* ---- Code ---- */

static uint32_t line_number(int64_t line)
{
    return line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0;
}

static void add_line(struct reader *r, const Pprof__Line *sent)
{
    struct profile_line line = {r->strings[0], r->strings[0], .line = line_number(sent->line)};
    size_t place = sent->function_id ? place_of(r, FUNCTIONS, sent->function_id) : 0;
    if (sent->function_id && !r->is_bad) {
        const Pprof__Function *function = r->message->function[place];
        line.function = string_of(r, function->name ? function->name : function->system_name);
        line.file = string_of(r, function->filename);
        line.start_line = line_number(function->start_line);
    }
    g_array_append_val(r->profile->lines, line);
}

static uint32_t module_of(struct reader *r, const Pprof__Mapping *mapping, bool is_named)
{
    const char *path = string_of(r, mapping ? mapping->filename : 0);
    Pcd__Module__Kind kind = g_str_has_prefix(path, "[kernel") ? PCD__MODULE__KIND__KERNEL
                             : *path                           ? PCD__MODULE__KIND__FILE
                                                               : PCD__MODULE__KIND__MEMORY;
    return importer_module(r->importer, kind,
                           *path || is_named ? path : profile_string(r->profile, "[unknown]"),
                           string_of(r, mapping ? mapping->build_id : 0));
}

static void add_location(struct reader *r, const Pprof__Location *sent)
{
    /* Some writers number a mapping that they never list, and pprof takes that for none. */
    uint32_t number = sent->mapping_id ? pair_map_get(&r->places, sent->mapping_id, MAPPINGS) : 0;
    r->is_bad |= sent->n_line > NAME_MAX_FRAMES;
    if (r->is_bad)
        return;
    const Pprof__Mapping *mapping = number ? r->message->mapping[number - 1] : NULL;
    struct profile_location location = {
        .module = module_of(r, mapping, sent->n_line),
        .first_line = r->profile->lines->len,
        .n_lines = (uint32_t)sent->n_line,
        .offset = mapping && sent->address >= mapping->memory_start
                      ? sent->address - mapping->memory_start + mapping->file_offset
                      : sent->address,
    };
    for (size_t i = 0; i < sent->n_line; i++)
        add_line(r, sent->line[i]);
    g_array_append_val(r->profile->locations, location);
}

static void add_code(struct reader *r)
{
    const Pprof__Profile *message = r->message;
    for (uint32_t i = 0; i < message->n_mapping; i++)
        pair_map_put(&r->places, message->mapping[i]->id, MAPPINGS, i + 1);
    for (uint32_t i = 0; i < message->n_function; i++)
        pair_map_put(&r->places, message->function[i]->id, FUNCTIONS, i + 1);
    r->first_location = r->profile->locations->len;
    for (uint32_t i = 0; i < message->n_location; i++) {
        pair_map_put(&r->places, message->location[i]->id, LOCATIONS, i + 1);
        add_location(r, message->location[i]);
    }
}

/* ---- Samples ---- */

static uint32_t id_of(struct reader *r, const Pprof__Label *label)
{
    uint64_t id =
        label->str ? g_ascii_strtoull(string_of(r, label->str), NULL, 10) : (uint64_t)label->num;
    return id <= UINT32_MAX ? (uint32_t)id : 0;
}

static uint32_t thread_of(struct reader *r, const Pprof__Sample *sample)
{
    struct importer_task task = {0};
    const struct {
        const char *key;
        const char **text;
        uint32_t *id;
    } known[] = {
        {"host", &task.host, NULL},       {"container", &task.container, NULL},
        {"process", &task.process, NULL}, {"comm", &task.process, NULL},
        {"thread", &task.thread, NULL},   {"thread name", &task.thread, NULL},
        {"pid", NULL, &task.pid},         {"tid", NULL, &task.tid},
        {"thread id", NULL, &task.tid},
    };
    for (size_t i = 0; i < sample->n_label; i++) {
        const Pprof__Label *label = sample->label[i];
        const char *key = string_of(r, label->key);
        for (size_t j = 0; j < COUNT_OF(known); j++) {
            if (*key != *known[j].key || !g_str_equal(key, known[j].key))
                continue;
            if (known[j].id)
                *known[j].id = id_of(r, label);
            else if (label->str)
                *known[j].text = string_of(r, label->str);
        }
    }
    return importer_thread(r->importer, task);
}

/* pcctl marks a cut stack with such a frame. */
static bool marks_a_cut(const struct reader *r, uint32_t index)
{
    const struct profile_location *location = profile_location(r->profile, index);
    return location->n_lines == 1 &&
           g_str_equal(profile_line(r->profile, location->first_line)->function, "[truncated]");
}

static bool add_samples(struct reader *r, struct error *err)
{
    g_autoptr(GArray) locations = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < r->message->n_sample && !r->is_bad; i++) {
        const Pprof__Sample *sample = r->message->sample[i];
        size_t depth = sample->n_location_id;
        uint32_t *indexes = (uint32_t *)g_array_set_size(locations, (guint)depth)->data;
        for (size_t j = 0; j < depth; j++)
            indexes[depth - 1 - j] =
                r->first_location + (uint32_t)place_of(r, LOCATIONS, sample->location_id[j]);
        uint32_t thread = thread_of(r, sample);
        r->is_bad |= sample->n_value != r->message->n_sample_type;
        if (r->is_bad)
            break;
        bool is_cut = depth && marks_a_cut(r, indexes[0]);
        if (is_cut)
            g_array_remove_index(locations, 0);
        double values[MAX_SERIES];
        for (size_t j = 0; j < sample->n_value; j++)
            values[j] = (double)sample->value[j];
        if (!importer_add(r->importer, thread, locations, is_cut, values, err))
            return false;
    }
    return true;
}

static bool read_message(struct reader *r, struct error *err)
{
    const Pprof__Profile *message = r->message;
    for (size_t i = 0; i < message->n_string_table; i++)
        r->strings[i] = profile_string(r->profile, message->string_table[i]);
    if (!begin(r, err))
        return false;
    add_facts(r);
    add_code(r);
    return add_samples(r, err) &&
           (!r->is_bad ||
            error_set(err, ERROR_MALFORMED, 0, DAMAGE_HINT,
                      "it is a damaged or cut pprof: it refers to something that it lacks"));
}

bool pprof_reader_read(struct importer *importer, const uint8_t *bytes, size_t size,
                       struct error *err)
{
    OWNED(arena) arena = arena_new(MIN(LEAST_MEMORY + MEMORY_PER_BYTE * size, MOST_MEMORY));
    const Pprof__Profile *message = pprof__profile__unpack(arena_allocator(arena), size, bytes);
    if (!message && arena_is_spent(arena))
        return error_set(err, ERROR_LIMIT, 0, "split it, or profile for a shorter time",
                         "it is a pprof that needs too much memory");
    if (!message || !message->n_sample_type || !message->n_string_table ||
        *message->string_table[0])
        return error_set(err, ERROR_MALFORMED, 0, DAMAGE_HINT,
                         "it is a damaged or cut pprof, or no profile at all");
    if (message->n_sample_type > MAX_SERIES)
        return error_set(err, ERROR_LIMIT, 0, "write it again with fewer",
                         "it has %zu sample types, and the limit is %d", message->n_sample_type,
                         MAX_SERIES);
    g_autofree const char **strings = g_new0(const char *, message->n_string_table);
    struct reader r = {importer, importer_profile(importer), message, .strings = strings};
    bool ok = read_message(&r, err);
    pair_map_clear(&r.places);
    return ok;
}
