/* push.c: `pcctl push`, which sends profiles to a store for as long as it runs. */
#include "base/clock.h"
#include "base/quantity.h"
#include "commands/command.h"
#include "commands/sampling_flags.h"
#include "commands/target_flags.h"
#include "push/shift.h"
#include "push/tidings.h"

enum {
    DEFAULT_FREQUENCY_HZ = 19,
    DEFAULT_INTERVAL_S = 10,
    DEFAULT_SPOOL_BYTES = 100 << 20,
    LEAST_SPOOL_BYTES = 4 << 10,
};

struct settings {
    const char *url;
    const char *header_file;
    const char *ca_file;
    const char *spool;
    const struct protocol *protocol;
    GArray *tags;
    uint64_t interval_ns;
    uint64_t spool_bytes;
};

static bool set_text(void *settings, const struct flag *flag, const char *value, struct error *err)
{
    *(const char **)G_STRUCT_MEMBER_P(settings, flag->detail) = value;
    return *value ||
           error_set(err, ERROR_USAGE, 0, "if a variable was to give it, check that it is set",
                     "--%s is empty", flag->name);
}

static bool set_protocol(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                         struct error *err)
{
    ((struct settings *)settings)->protocol = protocol_by_name(value, err);
    return ((struct settings *)settings)->protocol;
}

static bool add_tag(void *settings, G_GNUC_UNUSED const struct flag *flag, const char *value,
                    struct error *err)
{
    return tags_parse(((struct settings *)settings)->tags, value, err);
}

static bool set_interval(void *settings, const struct flag *flag, const char *value,
                         struct error *err)
{
    uint64_t *time_ns = &((struct settings *)settings)->interval_ns;
    return (quantity_duration(value, time_ns) && *time_ns >= NS_PER_S &&
            *time_ns <= 60 * NS_PER_S) ||
           error_set(err, ERROR_USAGE, 0, "give a time from 1s to 60s",
                     "\"%s\" is no value for --%s", value, flag->name);
}

static bool set_spool_size(void *settings, const struct flag *flag, const char *value,
                           struct error *err)
{
    uint64_t *bytes = &((struct settings *)settings)->spool_bytes;
    return (quantity_bytes(value, bytes) && *bytes >= LEAST_SPOOL_BYTES) ||
           error_set(err, ERROR_USAGE, 0, "give a size of 4K or more, like 100M",
                     "\"%s\" is no value for --%s", value, flag->name);
}

#define TEXT(member) set_text, offsetof(struct settings, member)

static const struct flag delivery_flags[] = {
    {"url", 0, "URL", "its address, with or without the protocol's path", TEXT(url)},
    {"protocol", 0, "P", "pyroscope, or the experimental otlp (default: pyroscope)", set_protocol,
     0},
    {"interval", 0, "T", "the time that one profile covers, up to 60s (default: 10s)", set_interval,
     0},
    {"tag", 0, "KEY=VALUE", "a label for every profile; repeatable", add_tag, 0},
    {"header-file", 0, "FILE", "HTTP headers, one \"Name: value\" on each line", TEXT(header_file)},
    {"url-ca", 0, "FILE", "for https://: the certificates to trust", TEXT(ca_file)},
    {"spool", 0, "DIR", "where profiles wait for the store (default: in memory)", TEXT(spool)},
    {"spool-size", 0, "BYTES", "the most that may wait (default: 100M; in memory, 16M)",
     set_spool_size, 0},
    {0},
};

/* One of `profile`'s, perhaps with other help. */
static struct flag borrowed(const char *name, const char *help)
{
    const struct flag *shared = sampling_flags;
    while (!g_str_equal(shared->name, name))
        shared++;
    struct flag flag = *shared;
    flag.help = help ? help : flag.help;
    return flag;
}

static int push(const struct command_line *line, const Pcd__RecordRequest *request,
                const struct settings *settings, struct error *err)
{
    g_autofree char *url = protocol_url(settings->protocol, settings->url, err);
    __attribute__((cleanup(upload_route_close))) struct upload_route route = {
        .protocol = settings->protocol,
        .url = url,
        .ca_file = settings->ca_file,
        .header_file = settings->header_file};
    if (!url || !protocol_check_tags(settings->protocol, settings->tags, err) ||
        !upload_route_open(&route, err) || !libcurl_load(err))
        return exit_status_of(err);
    OWNED(spool) spool =
        spool_open(settings->spool, settings->protocol->name, settings->spool_bytes, err);
    if (!spool)
        return exit_status_of(err);
    if (settings->protocol->caveat)
        tidings_say("%s", settings->protocol->caveat);
    if (request->wait)
        tidings_say("Waiting for a container to start");
    struct shift_plan plan = {line->endpoints,
                              line->n_endpoints,
                              request,
                              {settings->protocol, settings->tags, spool},
                              &route};
    enum shift_result result = shift_run(&plan, err);
    if (result == SHIFT_FAILED)
        return exit_status_of(err);
    return result == SHIFT_WHOLE ? EXIT_DONE : EXIT_CUT_SHORT;
}

int command_push(struct command_line *line, struct error *err)
{
    __attribute__((cleanup(target_flags_clear))) Pcd__RecordRequest request =
        PCD__RECORD_REQUEST__INIT;
    request.frequency_hz = DEFAULT_FREQUENCY_HZ;
    g_autoptr(GArray) tags = tags_new();
    struct settings settings = {.protocol = &pyroscope_protocol,
                                .tags = tags,
                                .interval_ns = DEFAULT_INTERVAL_S * NS_PER_S,
                                .spool_bytes = DEFAULT_SPOOL_BYTES};
    const struct flag sampling[] = {
        {"duration", 'd', "T", "30s, 2m (default: 0, until Ctrl-C or SIGTERM)",
         sampling_flags_set_duration, 0},
        borrowed("frequency", "samples per second of CPU time (default: 19)"),
        borrowed("capture", NULL),
        {0},
    };
    const struct flag_group groups[] = {
        {"Targets, which add up", target_flags, &request},
        {"The store", delivery_flags, &settings},
        {"Sampling", sampling, &request},
        {0},
    };
    if (!options_parse(line, groups, err))
        return EXIT_USAGE;
    if (line->wants_help)
        return EXIT_DONE;
    if (!target_flags_check(line, &request, "push", err))
        return exit_status_of(err);
    if (!settings.url) {
        error_set(err, ERROR_USAGE, 0, "name it, as with --url http://localhost:4040",
                  "no store was named");
        return EXIT_USAGE;
    }
    request.segment_ns = settings.interval_ns;
    return push(line, &request, &settings, err);
}
