#include "engine/engine.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

#define NO_ENGINE_HINT                                                                             \
    "start Docker or Podman, or set DOCKER_HOST to its socket; --pid, --cgroup and "               \
    "--container-of need no engine"

struct engine {
    struct sockaddr_un address;
    char prefix[16]; /* "/v1.41" */
    struct http_reply *events;
    engine_filter_fn *is_visible;
    const void *filter_context;
};

char *engine_addresses(const char *chosen)
{
    chosen = chosen && *chosen ? chosen : g_getenv("DOCKER_HOST");
    if (chosen && *chosen)
        return g_strdup(chosen);
    GString *list = g_string_new("unix:///var/run/docker.sock\nunix:///run/podman/podman.sock");
    const char *own = g_getenv("XDG_RUNTIME_DIR");
    if (own && *own)
        g_string_append_printf(list, "\nunix://%s/docker.sock\nunix://%s/podman/podman.sock", own,
                               own);
    return g_string_free(list, false);
}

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
    g_autofree char *versioned = g_strconcat(engine->prefix, path, NULL);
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
static bool negotiate(struct engine *engine, struct error *err)
{
    OWNED(http_reply) reply = engine_ask(engine, "/_ping", NULL, HTTP_BODY_DONE, err);
    g_autofree char *version = reply ? http_reply_header(reply, "api-version") : NULL;
    if (version && *version && strlen(version) < 8 && !version[strspn(version, "0123456789.")])
        snprintf(engine->prefix, sizeof engine->prefix, "/v%s", version);
    return reply;
}

static bool nobody_is_there(const struct error *err)
{
    return err->os_errno == ENOENT || err->os_errno == ECONNREFUSED || err->os_errno == ENOTDIR;
}

static bool reach(struct engine *engine, const char *url, struct error *err)
{
    if (!io_unix_address(url, &engine->address, err))
        return error_set(
            err, ERROR_UNSUPPORTED, 0,
            "run pcd on the engine's own machine; `pcctl --host` says which pcd to ask",
            "the engine at %s is not on a local Unix socket", url);
    if (negotiate(engine, err))
        return true;
    if (err->os_errno == EACCES)
        error_set(err, ERROR_DENIED, 0, "run pcctl with sudo, or run pcd and join group pcd",
                  "no permission to use the container engine at %s", engine->address.sun_path);
    return false;
}

struct engine *engine_new(const char *addresses, struct error *err)
{
    g_auto(GStrv) urls = g_strsplit(addresses, "\n", -1);
    OWNED(engine) engine = g_new0(struct engine, 1);
    for (char **url = urls; *url; url++) {
        if (reach(engine, *url, err))
            return MOVE(engine);
        if (!nobody_is_there(err))
            return NULL;
    }
    g_autofree char *tried = g_strjoinv(", ", urls);
    error_set(err, ERROR_NOT_FOUND, 0, NO_ENGINE_HINT, "no container engine is running at %s",
              tried);
    return NULL;
}

void engine_free(struct engine *engine)
{
    if (!engine)
        return;
    http_reply_free(engine->events);
    g_free(engine);
}

void engine_set_filter(struct engine *engine, engine_filter_fn *is_visible, const void *context)
{
    engine->is_visible = is_visible;
    engine->filter_context = context;
}

static Pcd__Container *read_if_visible(const struct engine *engine, const json_t *document)
{
    OWNED_MESSAGE(Pcd__Container) container = engine_json_container(document);
    bool is_hidden =
        container && engine->is_visible && !engine->is_visible(engine->filter_context, container);
    return is_hidden ? NULL : MOVE(container);
}

static GPtrArray *list_at(const struct engine *engine, const char *path, struct error *err)
{
    g_autoptr(json_t) list = engine_ask_json(engine, path, NULL, err);
    if (!list)
        return NULL;
    GPtrArray *containers = g_ptr_array_new_with_free_func(message_free);
    for (size_t i = 0; i < json_array_size(list); i++) {
        Pcd__Container *container = read_if_visible(engine, json_array_get(list, i));
        if (container)
            g_ptr_array_add(containers, container);
    }
    return containers;
}

GPtrArray *engine_list(struct engine *engine, bool stopped_too, struct error *err)
{
    return list_at(engine, stopped_too ? "/containers/json?all=1" : "/containers/json", err);
}

GPtrArray *engine_list_like(struct engine *engine, const char *key, const char *value,
                            struct error *err)
{
    g_autoptr(json_t) filters = json_pack("{s[s]}", key, value);
    g_autofree char *text = json_dumps(filters, JSON_COMPACT);
    g_autofree char *escaped = g_uri_escape_string(text ? text : "{}", NULL, false);
    g_autofree char *path = g_strconcat("/containers/json?all=1&filters=", escaped, NULL);
    return list_at(engine, path, err);
}

static Pcd__Container *inspect(const struct engine *engine, const char *name, struct error *err)
{
    error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists them", "no container named \"%s\"", name);
    bool fits_a_url = g_ascii_isalnum(*name) &&
                      !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-")];
    g_autofree char *path = g_strdup_printf("/containers/%s/json", name);
    g_autoptr(json_t) document = fits_a_url ? engine_ask_json(engine, path, NULL, err) : NULL;
    return read_if_visible(engine, document);
}

/* Engines disagree on how they refuse a name, and their reasons may involve a hidden container. So
 * the visible list has the last word. */
static Pcd__Container *find_in_list(struct engine *engine, const char *name, struct error *err)
{
    g_autoptr(GPtrArray) all = engine_list(engine, true, err);
    if (!all)
        return NULL;
    g_autoptr(GString) matches = g_string_new(NULL);
    unsigned n_matches = 0;
    const char *id = NULL;
    struct text_guess guess = {.typed = name};
    for (guint i = 0; i < all->len; i++) {
        const Pcd__Container *container = all->pdata[i];
        if (strcmp(container->name, name) == 0)
            return inspect(engine, container->id, err);
        if (*name && g_str_has_prefix(container->id, name)) {
            id = container->id;
            g_string_append_printf(matches, "%s%.12s (%s)", n_matches++ ? ", " : "", id,
                                   container->name);
        }
        text_guess_consider(&guess, container->name);
    }
    if (n_matches == 1)
        return inspect(engine, id, err);
    if (n_matches)
        error_set(err, ERROR_FAILED, 0, "give more of the ID, or the name",
                  "\"%s\" is ambiguous: it begins the IDs of %u containers: %s", name, n_matches,
                  matches->str);
    else
        error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists them", "no container named \"%s\"",
                  name);
    if (!n_matches && guess.best)
        error_hint(err, "did you mean \"%s\"? `pcctl ps` lists them", guess.best);
    return NULL;
}

Pcd__Container *engine_find(struct engine *engine, const char *name, struct error *err)
{
    name += *name == '/';
    Pcd__Container *container = inspect(engine, name, err);
    return container || err->kind == ERROR_TIMEOUT ? container : find_in_list(engine, name, err);
}

bool engine_subscribe(struct engine *engine, struct error *err)
{
    /* Docker answers before it subscribes us. `since` replays what happens in between. */
    uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
    g_autofree char *filters = g_uri_escape_string("{\"type\":[\"container\"]}", NULL, false);
    g_autofree char *path = g_strdup_printf("/events?since=%" PRIu64 ".%09" PRIu64 "&filters=%s",
                                            now_ns / NS_PER_S, now_ns % NS_PER_S, filters);
    engine->events = engine_ask(engine, path, NULL, HTTP_HEADERS_DONE, err);
    return engine->events;
}

int engine_events_fd(const struct engine *engine)
{
    return http_reply_fd(engine->events);
}

bool engine_read_events(struct engine *engine, bool readable, engine_event_fn *on_event,
                        void *context)
{
    struct error err;
    bool open = !readable || http_reply_read_once(engine->events, &err);
    GString *lines = http_reply_body(engine->events);
    for (const char *end; (end = memchr(lines->str, '\n', lines->len));) {
        g_autoptr(json_t) document = json_loadb(lines->str, (size_t)(end - lines->str), 0, NULL);
        g_string_erase(lines, 0, end - lines->str + 1);
        struct engine_event event;
        if (engine_json_event(document, &event))
            on_event(context, &event);
    }
    return open && !http_reply_is_done(engine->events);
}
