/* docker_engine.c: Docker's API, which Podman shares. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "engine/engine_kind.h"

static bool blame_engine(const struct engine *engine, struct error *err)
{
    error_hint(err, "`docker ps` shows whether the engine is well");
    return error_prefix(err, "the engine at %s", engine->address.sun_path);
}

static bool check_status(const struct http_reply *reply, struct error *err)
{
    unsigned status = http_reply_status(reply);
    if (status / 100 == 2)
        return true;
    g_autoptr(json_t) body = json_loads(http_reply_body(reply)->str, 0, NULL);
    const char *message = json_string_value(json_object_get(body, "message"));
    return error_set(err, ERROR_FAILED, 0, NULL, "it answered %u: %s", status,
                     message ? message : "no reason given");
}

struct http_reply *engine_ask(const struct engine *engine, const char *path, const char *json,
                              enum http_stage stage, struct error *err)
{
    if (engine->kind != &engine_kind_docker) {
        error_set(err, ERROR_UNSUPPORTED, 0,
                  "profile the container, and meanwhile run the command with `kubectl exec`",
                  "cannot start a command in a container of Kubernetes");
        return NULL;
    }
    g_autofree char *versioned = g_strconcat(engine->docker.prefix, path, NULL);
    OWNED(http_reply) reply = http_send(&engine->address, versioned, json, err);
    if (reply && http_reply_wait(reply, stage, err) && check_status(reply, err))
        return MOVE(reply);
    blame_engine(engine, err);
    return NULL;
}

json_t *engine_ask_json(const struct engine *engine, const char *path, const char *json,
                        struct error *err)
{
    OWNED(http_reply) reply = engine_ask(engine, path, json, HTTP_BODY_DONE, err);
    /* Never quote a reply: an inspection holds the container's environment. */
    json_t *document = reply ? json_loads(http_reply_body(reply)->str, JSON_ALLOW_NUL, NULL) : NULL;
    if (reply && !document) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "its reply is not JSON");
        blame_engine(engine, err);
    }
    return document;
}

/* No one version suits every engine, so speak the one that it calls its own. */
static bool greet(struct engine *engine, struct error *err)
{
    OWNED(http_reply) reply = engine_ask(engine, "/_ping", NULL, HTTP_BODY_DONE, err);
    g_autofree char *version = reply ? http_reply_header(reply, "api-version") : NULL;
    if (version && *version && strlen(version) < 8 && !version[strspn(version, "0123456789.")])
        snprintf(engine->docker.prefix, sizeof engine->docker.prefix, "/v%s", version);
    return reply;
}

static void clear(struct engine *engine)
{
    http_reply_free(engine->docker.events);
}

static char *list_path(bool stopped_too, const char *key, const char *value)
{
    if (!key)
        return g_strdup(stopped_too ? "/containers/json?all=1" : "/containers/json");
    g_autoptr(json_t) filters = json_pack("{s[s]}", key, value);
    g_autofree char *text = json_dumps(filters, JSON_COMPACT);
    g_autofree char *escaped = g_uri_escape_string(text ? text : "{}", NULL, false);
    return g_strconcat("/containers/json?all=1&filters=", escaped, NULL);
}

static GPtrArray *list(const struct engine *engine, bool stopped_too, const char *key,
                       const char *value, struct error *err)
{
    g_autofree char *path = list_path(stopped_too, key, value);
    g_autoptr(json_t) entries = engine_ask_json(engine, path, NULL, err);
    if (!entries)
        return NULL;
    GPtrArray *containers = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        Pcd__Container *container = engine_json_container(json_array_get(entries, i));
        if (container)
            g_ptr_array_add(containers, container);
    }
    return containers;
}

static Pcd__Container *inspect(const struct engine *engine, const char *name, struct error *err)
{
    bool fits_a_url = g_ascii_isalnum(*name) &&
                      !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")];
    g_autofree char *path = g_strdup_printf("/containers/%s/json", name);
    g_autoptr(json_t) document = fits_a_url ? engine_ask_json(engine, path, NULL, err) : NULL;
    return engine_json_container(document);
}

static bool subscribe(struct engine *engine, struct error *err)
{
    /* Docker answers before it subscribes us. `since` replays what happens in between. */
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    g_autofree char *filters = g_uri_escape_string("{\"type\":[\"container\"]}", NULL, false);
    g_autofree char *path = g_strdup_printf("/events?since=%" PRIu64 ".%09" PRIu64 "&filters=%s",
                                            now_ns / NS_PER_S, now_ns % NS_PER_S, filters);
    engine->docker.events = engine_ask(engine, path, NULL, HTTP_HEADERS_DONE, err);
    return engine->docker.events;
}

static int events_fd(const struct engine *engine)
{
    return http_reply_fd(engine->docker.events);
}

static bool read_events(struct engine *engine, bool readable, engine_event_fn *on_event,
                        void *context)
{
    struct error err;
    bool open = !readable || http_reply_read_once(engine->docker.events, &err);
    GString *lines = http_reply_body(engine->docker.events);
    for (const char *end; (end = memchr(lines->str, '\n', lines->len));) {
        g_autoptr(json_t) document = json_loadb(lines->str, (size_t)(end - lines->str), 0, NULL);
        g_string_erase(lines, 0, end - lines->str + 1);
        struct engine_event event;
        if (engine_json_event(document, &event))
            on_event(context, &event);
    }
    return open && !http_reply_is_done(engine->docker.events);
}

const struct engine_kind engine_kind_docker = {greet,     clear,     list,       inspect,
                                               subscribe, events_fd, read_events};
