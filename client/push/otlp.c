/* otlp.c: OpenTelemetry's profiles. Their tables are pprof's with an empty entry in front, so each
 * of pprof's IDs is already the right index. */
#include "export/pprof.h"
#include "otlp.pb-c.h"
#include "push/protocol.h"
#include "stream/message.h"

enum {
    PROFILE_ID_WORDS = 4
};

static const char *const conventional_keys[][2] = {
    {TAG_SERVICE, "service.name"},       {"container", "container.name"},
    {"image", "container.image.name"},   {"pod", "k8s.pod.name"},
    {"namespace", "k8s.namespace.name"}, {"host", "host.name"},
};

struct translation {
    const Pprof__Profile *source;
    Otlp__Dictionary dictionary;
    GPtrArray *memory;     /* all that the messages point to */
    GHashTable *stack_ids; /* by the bytes of their locations */
    int32_t *process_ids;  /* attributes, by the string that is their value */
    int32_t *build_ids;    /* the same */
    int32_t process_key;
    int32_t build_id_key;
};

static void *allocate(struct translation *t, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count + 1, size);
    g_ptr_array_add(t->memory, memory);
    return memory;
}

static void *new_message(struct translation *t, const ProtobufCMessageDescriptor *type)
{
    void *message = g_malloc(type->sizeof_message);
    g_ptr_array_add(t->memory, message);
    protobuf_c_message_init(type, message);
    return message;
}

#define NEW(type) new_message(t, &otlp__##type##__descriptor)
#define APPEND(owner, field, value) ((owner)->field[(owner)->n_##field++] = (value))
#define RESERVE(owner, field, count) ((owner)->field = allocate(t, count, sizeof(void *)))
#define OPEN_TABLE(field, type, count)                                                             \
    (RESERVE(&t->dictionary, field, (count) + 1), APPEND(&t->dictionary, field, NEW(type)))

static Otlp__Value *new_value(struct translation *t, const char *text)
{
    Otlp__Value *value = NEW(value);
    value->text = (char *)text;
    return value;
}

static int32_t add_string(struct translation *t, const char *text)
{
    for (size_t i = 0; i < t->dictionary.n_strings; i++)
        if (g_str_equal(t->dictionary.strings[i], text))
            return (int32_t)i;
    APPEND(&t->dictionary, strings, (char *)text);
    return (int32_t)t->dictionary.n_strings - 1;
}

static void open_tables(struct translation *t)
{
    const Pprof__Profile *source = t->source;
    RESERVE(&t->dictionary, strings, source->n_string_table + 2);
    for (size_t i = 0; i < source->n_string_table; i++)
        APPEND(&t->dictionary, strings, source->string_table[i]);
    t->process_key = add_string(t, "process.executable.name");
    t->build_id_key = add_string(t, "process.executable.build_id.gnu");
    t->process_ids = allocate(t, source->n_string_table, sizeof(int32_t));
    t->build_ids = allocate(t, source->n_string_table, sizeof(int32_t));
    OPEN_TABLE(mappings, mapping, source->n_mapping);
    OPEN_TABLE(locations, location, source->n_location);
    OPEN_TABLE(functions, function, source->n_function);
    OPEN_TABLE(links, link, 0);
    OPEN_TABLE(attributes, attribute, source->n_mapping + source->n_sample);
    OPEN_TABLE(stacks, stack, source->n_sample);
}

/* Gives a list of one attribute, which `ids` remembers. */
static int32_t *attribute_list(struct translation *t, int32_t *ids, int32_t key, int64_t value)
{
    if (!ids[value]) {
        ids[value] = (int32_t)t->dictionary.n_attributes;
        Otlp__Attribute *attribute = APPEND(&t->dictionary, attributes, NEW(attribute));
        attribute->key = key;
        attribute->value = new_value(t, t->source->string_table[value]);
    }
    return &ids[value];
}

static void add_mapping(struct translation *t, const Pprof__Mapping *source)
{
    Otlp__Mapping *mapping = APPEND(&t->dictionary, mappings, NEW(mapping));
    mapping->memory_limit = source->memory_limit;
    mapping->filename = (int32_t)source->filename;
    if (source->build_id) {
        mapping->attributes = attribute_list(t, t->build_ids, t->build_id_key, source->build_id);
        mapping->n_attributes = 1;
    }
}

static void add_function(struct translation *t, const Pprof__Function *source)
{
    Otlp__Function *function = APPEND(&t->dictionary, functions, NEW(function));
    function->name = (int32_t)source->name;
    function->filename = (int32_t)source->filename;
    function->start_line = source->start_line;
}

static void add_location(struct translation *t, const Pprof__Location *source)
{
    Otlp__Location *location = APPEND(&t->dictionary, locations, NEW(location));
    location->mapping = (int32_t)source->mapping_id;
    location->address = source->address;
    RESERVE(location, lines, source->n_line);
    for (size_t i = 0; i < source->n_line; i++) {
        Otlp__Line *line = APPEND(location, lines, NEW(line));
        line->function = (int32_t)source->line[i]->function_id;
        line->line = source->line[i]->line;
    }
}

static int32_t stack_of(struct translation *t, const Pprof__Sample *source)
{
    g_autoptr(GBytes) key =
        g_bytes_new_static(source->location_id, source->n_location_id * sizeof(uint64_t));
    int32_t id = GPOINTER_TO_INT(g_hash_table_lookup(t->stack_ids, key));
    if (id || !source->n_location_id)
        return id;
    id = (int32_t)t->dictionary.n_stacks;
    g_hash_table_insert(t->stack_ids, MOVE(key), GINT_TO_POINTER(id));
    Otlp__Stack *stack = APPEND(&t->dictionary, stacks, NEW(stack));
    stack->locations = allocate(t, source->n_location_id, sizeof(int32_t));
    for (size_t i = 0; i < source->n_location_id; i++)
        APPEND(stack, locations, (int32_t)source->location_id[i]);
    return id;
}

static Otlp__ValueType *new_type(struct translation *t, const Pprof__ValueType *source)
{
    Otlp__ValueType *type = NEW(value_type);
    type->type = (int32_t)source->type;
    type->unit = (int32_t)source->unit;
    return type;
}

/* It has room for one type of value, and gets the last: CPU time. */
static Otlp__Profile *new_profile(struct translation *t)
{
    const Pprof__Profile *source = t->source;
    size_t last = source->n_sample_type - 1;
    Otlp__Profile *profile = NEW(profile);
    profile->sample_type = new_type(t, source->sample_type[last]);
    profile->period_type = source->period_type ? new_type(t, source->period_type) : NULL;
    profile->period = source->period;
    profile->time_unix_ns = (uint64_t)source->time_nanos;
    profile->duration_ns = (uint64_t)source->duration_nanos;
    /* By this a store can tell a profile that it has been sent twice. */
    uint32_t *id = allocate(t, PROFILE_ID_WORDS, sizeof *id);
    for (size_t i = 0; i < PROFILE_ID_WORDS; i++)
        id[i] = g_random_int();
    profile->id = (ProtobufCBinaryData){PROFILE_ID_WORDS * sizeof *id, (uint8_t *)id};

    RESERVE(profile, samples, source->n_sample);
    for (size_t i = 0; i < source->n_sample; i++) {
        const Pprof__Sample *theirs = source->sample[i];
        Otlp__Sample *sample = APPEND(profile, samples, NEW(sample));
        sample->stack = stack_of(t, theirs);
        sample->values = &theirs->value[last];
        sample->n_values = 1;
        if (theirs->n_label) {
            sample->attributes =
                attribute_list(t, t->process_ids, t->process_key, theirs->label[0]->str);
            sample->n_attributes = 1;
        }
    }
    return profile;
}

static const char *conventional(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(conventional_keys); i++)
        if (g_str_equal(key, conventional_keys[i][0]))
            return conventional_keys[i][1];
    return key;
}

/* A key may come in both spellings. The later is the user's. */
static Otlp__Resource *new_resource(struct translation *t, const GArray *tags)
{
    Otlp__Resource *resource = NEW(resource);
    RESERVE(resource, attributes, tags->len);
    for (guint i = 0; i < tags->len; i++) {
        const char *key = conventional(tags_at(tags, i)->key);
        size_t at = 0;
        while (at < resource->n_attributes && !g_str_equal(resource->attributes[at]->key, key))
            at++;
        if (at == resource->n_attributes)
            APPEND(resource, attributes, NEW(key_value));
        resource->attributes[at]->key = (char *)key;
        resource->attributes[at]->value = new_value(t, tags_at(tags, i)->value);
    }
    return resource;
}

static void encode(const Pprof__Profile *source, const GArray *tags, struct parcel *parcel)
{
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) stack_ids =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct translation *t = &(struct translation){.source = source,
                                                  .dictionary = OTLP__DICTIONARY__INIT,
                                                  .memory = memory,
                                                  .stack_ids = stack_ids};
    open_tables(t);
    for (size_t i = 0; i < source->n_mapping; i++)
        add_mapping(t, source->mapping[i]);
    for (size_t i = 0; i < source->n_function; i++)
        add_function(t, source->function[i]);
    for (size_t i = 0; i < source->n_location; i++)
        add_location(t, source->location[i]);

    Otlp__ScopeProfiles *scoped = NEW(scope_profiles);
    scoped->scope = NEW(scope);
    scoped->scope->name = "pcd";
    scoped->scope->version = PCD_VERSION;
    RESERVE(scoped, profiles, 1);
    APPEND(scoped, profiles, new_profile(t));
    Otlp__ResourceProfiles *owned = NEW(resource_profiles);
    owned->resource = new_resource(t, tags);
    owned->scope_profiles = &scoped;
    owned->n_scope_profiles = 1;
    Otlp__Request request = OTLP__REQUEST__INIT;
    request.resource_profiles = &owned;
    request.n_resource_profiles = 1;
    request.dictionary = &t->dictionary;
    pprof_append_gzipped(&request.base, parcel->body);
}

static struct receipt read_answer(bool is_success, const GString *body)
{
    struct error ignored; /* a proxy answers in text */
    const uint8_t *bytes = (const uint8_t *)body->str;
    if (!is_success) {
        OWNED_MESSAGE(Otlp__Status) status =
            message_unpack(&otlp__status__descriptor, bytes, body->len, &ignored);
        return (struct receipt){status && *status->message ? g_strdup(status->message) : NULL,
                                false};
    }
    OWNED_MESSAGE(Otlp__Response) response =
        message_unpack(&otlp__response__descriptor, bytes, body->len, &ignored);
    const Otlp__PartialSuccess *part = response ? response->partial_success : NULL;
    return part ? (struct receipt){g_strdup(part->error_message), part->rejected_profiles > 0}
                : (struct receipt){0};
}

const struct protocol otlp_protocol = {
    .name = "otlp",
    .path = "/v1development/profiles",
    .headers = {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"},
    .reserved = "",
    .caveat = "OTLP profiles are experimental. These follow opentelemetry-proto 1.10 "
              "(v1development), which a store built on an earlier one misreads",
    .encode = encode,
    .read_answer = read_answer,
};
