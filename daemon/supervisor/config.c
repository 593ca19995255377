#include "supervisor/config.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "ipc/certificate.h"
#include "stream/address.h"
#include "stream/frame.h"
#include "supervisor/config_values.h"
#include "supervisor/ini_lines.h"

enum {
    MAX_KEYS = 9
};

struct key {
    const char *name;
    size_t offset;
    config_value_fn *read;
    bool is_required;
};

struct section_kind {
    const char *word;
    bool is_named;
    void *(*open)(Ipc__Config *config, const char *name); /* gives what its keys fill */
    struct key keys[MAX_KEYS + 1];
};

struct section {
    const struct section_kind *kind;
    char *title; /* "[listen lan]" */
    int line;
    void *message;
    int key_lines[MAX_KEYS];
};

struct parse {
    Ipc__Config *config;
    const char *folder;
    GPtrArray *sections;
    struct section *current;
};

/* The config is built with the memory that message_free expects. */
static void *new_message(const ProtobufCMessageDescriptor *type)
{
    void *message = g_malloc(type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

static Ipc__Listen *new_listener(Ipc__Config *config, const char *name)
{
    Ipc__Listen *listener = new_message(&ipc__listen__descriptor);
    listener->name = g_strdup(name);
    listener->is_self = strcmp(name, CONFIG_SELF_LISTENER) == 0;
    listener->level = listener->is_self ? IPC__LEVEL__LEVEL_SAMPLE : IPC__LEVEL__LEVEL_PROBE;
    config->listeners = g_renew(Ipc__Listen *, config->listeners, config->n_listeners + 1);
    return config->listeners[config->n_listeners++] = listener;
}

static void *open_pcd(Ipc__Config *config, G_GNUC_UNUSED const char *name)
{
    return config;
}

static void *open_limits(Ipc__Config *config, G_GNUC_UNUSED const char *name)
{
    return config->limits;
}

static void *open_listen(Ipc__Config *config, const char *name)
{
    return new_listener(config, *name ? name : CONFIG_SELF_LISTENER);
}

static void *open_token(Ipc__Config *config, const char *name)
{
    Ipc__Token *token = new_message(&ipc__token__descriptor);
    token->name = g_strdup(name);
    token->level = IPC__LEVEL__LEVEL_SAMPLE;
    config->tokens = g_renew(Ipc__Token *, config->tokens, config->n_tokens + 1);
    return config->tokens[config->n_tokens++] = token;
}

static void *open_recorder(Ipc__Config *config, G_GNUC_UNUSED const char *name)
{
    return config->recorder;
}

static void *open_trigger(Ipc__Config *config, const char *name)
{
    Ipc__Trigger *trigger = new_message(&ipc__trigger__descriptor);
    trigger->name = g_strdup(name);
    trigger->for_ns = 10 * NS_PER_S;
    trigger->duration_ns = 30 * NS_PER_S;
    trigger->frequency_hz = WIRE_DEFAULT_FREQUENCY_HZ;
    trigger->cooldown_ns = 600 * NS_PER_S;
    Ipc__Recorder *recorder = config->recorder;
    recorder->triggers = g_renew(Ipc__Trigger *, recorder->triggers, recorder->n_triggers + 1);
    return recorder->triggers[recorder->n_triggers++] = trigger;
}

#define KEY(name, type, field, reader, required)                                                   \
    {                                                                                              \
        name, offsetof(type, field), config_read_##reader, required                                \
    }

static const struct section_kind kinds[] = {
    {"pcd", false, open_pcd, {KEY("docker-host", Ipc__Config, docker_host, unix_address, false)}},
    {"listen",
     true,
     open_listen,
     {
         KEY("address", Ipc__Listen, address, address, false),
         KEY("scope", Ipc__Listen, scope, scope, false),
         KEY("level", Ipc__Listen, level, level, false),
         KEY("cert", Ipc__Listen, cert_pem, file, false),
         KEY("key", Ipc__Listen, key_pem, file, false),
     }},
    {"self", false, open_listen, {KEY("address", Ipc__Listen, address, unix_address, false)}},
    {"token",
     true,
     open_token,
     {
         KEY("sha256", Ipc__Token, sha256, digest, true),
         KEY("scope", Ipc__Token, scope, scope, true),
         KEY("level", Ipc__Token, level, level, false),
     }},
    {"limits",
     false,
     open_limits,
     {
         KEY("connections", Ipc__Limits, connections, count, false),
         KEY("recordings", Ipc__Limits, recordings, count, false),
         KEY("recordings-per-caller", Ipc__Limits, recordings_per_caller, count, false),
         KEY("frequency", Ipc__Limits, frequency_hz, count, false),
         KEY("frame-size", Ipc__Limits, frame_bytes, frame_size, false),
         KEY("handshake", Ipc__Limits, handshake_ns, duration, false),
         KEY("stall", Ipc__Limits, stall_ns, stall, false),
         KEY("worker-memory", Ipc__Limits, worker_memory_bytes, memory, false),
         KEY("worker-files", Ipc__Limits, worker_files, file_count, false),
     }},
    {"recorder",
     false,
     open_recorder,
     {
         KEY("scope", Ipc__Recorder, scope, scope, false),
         KEY("frequency", Ipc__Recorder, frequency_hz, count, false),
         KEY("dir", Ipc__Recorder, dir, path, false),
         KEY("max-size", Ipc__Recorder, max_bytes, store_size, false),
         KEY("max-age", Ipc__Recorder, max_age_ns, store_age, false),
     }},
    {"trigger",
     true,
     open_trigger,
     {
         KEY("scope", Ipc__Trigger, scope, scope, false),
         KEY("cpu-above", Ipc__Trigger, cpu_above, cpus, false),
         KEY("throttled-above", Ipc__Trigger, throttled_above_percent, percent, false),
         KEY("for", Ipc__Trigger, for_ns, wait, false),
         KEY("duration", Ipc__Trigger, duration_ns, duration, false),
         KEY("frequency", Ipc__Trigger, frequency_hz, count, false),
         KEY("cooldown", Ipc__Trigger, cooldown_ns, duration, false),
     }},
    {"metrics", false, open_pcd, {KEY("address", Ipc__Config, metrics_address, host_port, false)}},
};

static Ipc__Config *default_config(void)
{
    Ipc__Limits limits = IPC__LIMITS__INIT;
    limits.connections = 256;
    limits.recordings = 64;
    limits.recordings_per_caller = 32;
    limits.frequency_hz = 10000;
    limits.frame_bytes = FRAME_MAX_BYTES;
    limits.handshake_ns = 5 * NS_PER_S;
    limits.stall_ns = 30 * NS_PER_S;
    limits.worker_memory_bytes = 1 << 30;
    limits.worker_files = 16384;
    Ipc__Config config = IPC__CONFIG__INIT;
    config.limits = &limits;
    Ipc__Recorder recorder = IPC__RECORDER__INIT;
    recorder.frequency_hz = 19;
    recorder.max_bytes = 1 << 30;
    recorder.max_age_ns = NS_PER_S * 7 * 86400;
    config.recorder = &recorder;
    return message_copy(&config.base);
}

static const struct section_kind *find_kind(const char *word, const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (g_ascii_strcasecmp(word, kinds[i].word) != 0)
            continue;
        if (kinds[i].is_named == (*name != '\0') && strcmp(name, CONFIG_SELF_LISTENER) != 0)
            return &kinds[i];
        error_set(err, ERROR_MALFORMED, 0, NULL, "[%s] %s", kinds[i].word,
                  kinds[i].is_named ? "needs a name, other than self" : "takes no name");
        error_hint(err, "write [%s%s]", kinds[i].word, kinds[i].is_named ? " NAME" : "");
        return NULL;
    }
    error_set(err, ERROR_MALFORMED, 0,
              "the sections are [pcd], [listen NAME], [self], [token NAME], [limits], "
              "[recorder], [trigger NAME] and [metrics]",
              "unknown section [%s]", word);
    return NULL;
}

/* A section that appears again is continued. */
static bool open_section(struct parse *p, int line, const char *heading, struct error *err)
{
    g_autofree char *word = g_strndup(heading, strcspn(heading, " \t"));
    g_autofree char *name = g_strstrip(g_ascii_strdown(heading + strlen(word), -1));
    const struct section_kind *kind = find_kind(word, name, err);
    if (!kind)
        return false;
    g_autofree char *title = g_strdup_printf("[%s%s%s]", kind->word, *name ? " " : "", name);
    for (guint i = 0; i < p->sections->len; i++) {
        p->current = p->sections->pdata[i];
        if (strcmp(p->current->title, title) == 0)
            return true;
    }
    p->current = g_new(struct section, 1);
    *p->current = (struct section){kind, MOVE(title), line, kind->open(p->config, name), {0}};
    g_ptr_array_add(p->sections, p->current);
    return true;
}

static bool set_key(struct parse *p, int line, const char *name, const char *value,
                    struct error *err)
{
    struct section *section = p->current;
    struct text_guess guess = {.typed = name};
    for (const struct key *key = section->kind->keys; key->name; key++) {
        text_guess_consider(&guess, key->name);
        if (g_ascii_strcasecmp(name, key->name) != 0)
            continue;
        int *earlier = &section->key_lines[key - section->kind->keys];
        if (*earlier && key->read != config_read_scope)
            return error_set(err, ERROR_MALFORMED, 0, "keep one of the two",
                             "%s was already set on line %d", key->name, *earlier);
        if (!*value)
            return error_set(err, ERROR_MALFORMED, 0, "give it one, or remove the line",
                             "%s has no value", key->name);
        *earlier = line;
        return key->read((char *)section->message + key->offset,
                         (struct config_value){value, p->folder}, err);
    }
    error_set(err, ERROR_MALFORMED, 0, "`man pcd` lists the keys", "unknown key \"%s\" in %s", name,
              section->title);
    return guess.best && error_hint(err, "did you mean \"%s\"?", guess.best);
}

static bool on_line(void *context, int line, const char *heading, const char *key,
                    const char *value, struct error *err)
{
    struct parse *p = context;
    if (!key)
        return open_section(p, line, heading, err);
    return p->current ? set_key(p, line, key, value, err)
                      : error_set(err, ERROR_MALFORMED, 0, "put it under a line such as [limits]",
                                  "\"%s\" comes before any section", key);
}

bool config_check_listener(const Ipc__Config *config, const Ipc__Listen *listener,
                           struct error *err)
{
    struct address address = {.kind = ADDRESS_UNIX};
    if (*listener->address && !address_parse(listener->address, &address, err))
        return false;
    bool has_certificate = listener->cert_pem.len || listener->key_pem.len;
    if (address.kind != ADDRESS_UNIX && !config->n_tokens)
        return error_set(err, ERROR_MALFORMED, 0, "`pcctl keygen` writes a config with one",
                         "%s needs a [token] section: TCP always takes a token", listener->address);
    if (address.kind == ADDRESS_TLS && !(listener->cert_pem.len && listener->key_pem.len))
        return error_set(err, ERROR_MALFORMED, 0,
                         "`pcctl keygen` makes them; tcp+plain:// does without",
                         "%s needs a cert and a key", listener->address);
    if (*listener->address && address.kind != ADDRESS_TLS && has_certificate)
        return error_set(err, ERROR_MALFORMED, 0, "only tcp:// uses them",
                         "%s is not encrypted, but has a cert or a key", listener->address);
    g_autoptr(SSL_CTX) trial = has_certificate ? certificate_load(listener, err) : NULL;
    return trial || !has_certificate;
}

/* Only the first of two would ever be used, whichever has the narrower scope. */
static bool check_token(const Ipc__Config *config, const Ipc__Token *token, struct error *err)
{
    for (size_t i = 0; config->tokens[i] != token; i++)
        if (memcmp(config->tokens[i]->sha256.data, token->sha256.data, token->sha256.len) == 0)
            return error_set(err, ERROR_MALFORMED, 0, "give each a token of its own",
                             "[token %s] has the same sha256 as [token %s]", token->name,
                             config->tokens[i]->name);
    return true;
}

static bool check_frequency(const Ipc__Config *config, uint64_t hz, struct error *err)
{
    return hz <= config->limits->frequency_hz ||
           error_set(err, ERROR_MALFORMED, 0, "lower it, or raise `frequency` in [limits]",
                     "a frequency of %" PRIu64 " is over the limit of %" PRIu64, hz,
                     config->limits->frequency_hz);
}

static bool check_trigger(const Ipc__Config *config, const Ipc__Trigger *trigger, struct error *err)
{
    if (!config->recorder->scope)
        return error_set(err, ERROR_MALFORMED, 0, "add a [recorder] section with a scope",
                         "[trigger %s] watches the flight recorder's containers, and that is off",
                         trigger->name);
    if (trigger->cpu_above <= 0 && trigger->throttled_above_percent <= 0)
        return error_set(err, ERROR_MALFORMED, 0,
                         "add a line: cpu-above = 1.5, or throttled-above = 25",
                         "[trigger %s] has no threshold", trigger->name);
    if (trigger->frequency_hz <= config->recorder->frequency_hz)
        return error_set(err, ERROR_MALFORMED, 0, "raise its frequency",
                         "[trigger %s] would sample no faster than the recorder", trigger->name);
    return check_frequency(config, trigger->frequency_hz, err);
}

static bool check_section(const Ipc__Config *config, const struct section *section,
                          struct error *err)
{
    for (const struct key *key = section->kind->keys; key->name; key++) {
        if (key->is_required && !section->key_lines[key - section->kind->keys]) {
            error_set(err, ERROR_MALFORMED, 0, NULL, "%s lacks its %s", section->title, key->name);
            return error_hint(err, "add a line: %s = ...", key->name);
        }
    }
    if (section->kind->open == open_recorder && config->recorder->scope)
        return check_frequency(config, config->recorder->frequency_hz, err);
    if (section->kind->open == open_trigger)
        return check_trigger(config, section->message, err);
    if (section->kind->open == open_token)
        return check_token(config, section->message, err);
    return section->kind->open != open_listen ||
           config_check_listener(config, section->message, err);
}

static void free_section(void *element)
{
    g_free(((struct section *)element)->title);
    g_free(element);
}

Ipc__Config *config_read(FILE *file, const char *path, struct error *err)
{
    OWNED_MESSAGE(Ipc__Config) config = default_config();
    g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(free_section);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    int line = 0;
    bool ok = !file || ini_lines_read(file, on_line,
                                      &(struct parse){config, folder, sections, NULL}, &line, err);
    for (guint i = 0; ok && i < sections->len; i++) {
        line = ((struct section *)sections->pdata[i])->line;
        ok = check_section(config, sections->pdata[i], err);
    }
    if (!*config->recorder->dir)
        config->recorder->dir = g_strdup("/var/lib/pcd");
    if (ok)
        return MOVE(config);
    err->kind = ERROR_MALFORMED;
    error_prefix(err, "%s:%d", path, line);
    return NULL;
}

const Ipc__Listen *config_find_listener(const Ipc__Config *config, const char *name)
{
    for (size_t i = 0; i < config->n_listeners; i++)
        if (g_ascii_strcasecmp(config->listeners[i]->name, name) == 0)
            return config->listeners[i];
    return NULL;
}

Ipc__Listen *config_add_listener(Ipc__Config *config, const char *name, const char *address)
{
    Ipc__Listen *listener = new_listener(config, name);
    listener->address = *address ? g_strdup(address) : listener->address;
    return listener;
}
