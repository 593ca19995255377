#include "engine/engine.h"

#include <errno.h>
#include <string.h>

#include "base/io.h"
#include "base/text.h"
#include "engine/engine_kind.h"

#define NO_ENGINE_HINT                                                                             \
    "start Docker or Podman, or set DOCKER_HOST to its socket; --pid, --cgroup and "               \
    "--container-of need no engine"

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
    /* These come last, since Docker runs on a containerd too. */
    g_string_append(list, "\nunix:///run/k3s/containerd/containerd.sock"
                          "\nunix:///run/crio/crio.sock\nunix:///run/containerd/containerd.sock");
    return g_string_free(list, false);
}

static bool nobody_is_there(const struct error *err)
{
    return err->os_errno == ENOENT || err->os_errno == ECONNREFUSED || err->os_errno == ENOTDIR;
}

static bool greet_as(struct engine *engine, const struct engine_kind *kind, struct error *err)
{
    struct engine tried = {.kind = kind, .address = engine->address};
    if (!kind->greet(&tried, err))
        return false;
    *engine = tried;
    return true;
}

/* An address does not say which API is behind it. Where neither is, Docker's failure stands. */
static bool greet(struct engine *engine, struct error *err)
{
    if (greet_as(engine, &engine_kind_docker, err))
        return true;
    if (nobody_is_there(err) || err->os_errno == EACCES || err->kind == ERROR_TIMEOUT)
        return false;
    struct error second;
    if (greet_as(engine, &engine_kind_cri, &second))
        return true;
    if (second.kind == ERROR_UNSUPPORTED || (second.kind == ERROR_FAILED && !second.os_errno))
        *err = second;
    return false;
}

static bool reach(struct engine *engine, const char *url, struct error *err)
{
    if (!io_unix_address(url, &engine->address, err))
        return error_set(
            err, ERROR_UNSUPPORTED, 0,
            "run pcd on the engine's own machine; `pcctl --host` says which pcd to ask",
            "the engine at %s is not on a local Unix socket", url);
    if (greet(engine, err))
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
        /* A containerd with no CRI is what a stopped Docker leaves behind. */
        bool is_bystander = err->kind == ERROR_UNSUPPORTED && urls[1];
        if (!nobody_is_there(err) && !is_bystander)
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
    if (engine->kind)
        engine->kind->clear(engine);
    g_free(engine);
}

void engine_set_filter(struct engine *engine, engine_filter_fn *is_visible, const void *context)
{
    engine->is_visible = is_visible;
    engine->filter_context = context;
}

static bool is_hidden(const struct engine *engine, const Pcd__Container *container)
{
    return engine->is_visible && !engine->is_visible(engine->filter_context, container);
}

static GPtrArray *keep_visible(const struct engine *engine, GPtrArray *containers)
{
    for (guint i = containers ? containers->len : 0; i-- > 0;)
        if (is_hidden(engine, containers->pdata[i]))
            g_ptr_array_remove_index(containers, i);
    return containers;
}

GPtrArray *engine_list(struct engine *engine, bool stopped_too, struct error *err)
{
    return keep_visible(engine, engine->kind->list(engine, stopped_too, NULL, NULL, err));
}

GPtrArray *engine_list_like(struct engine *engine, const char *key, const char *value,
                            struct error *err)
{
    return keep_visible(engine, engine->kind->list(engine, true, key, value, err));
}

static Pcd__Container *inspect(const struct engine *engine, const char *name, struct error *err)
{
    error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists them", "no container named \"%s\"", name);
    OWNED_MESSAGE(Pcd__Container) container = engine->kind->inspect(engine, name, err);
    return container && !is_hidden(engine, container) ? MOVE(container) : NULL;
}

/* Whether `typed` is the pod's name, or the container's own, in NAMESPACE/POD/CONTAINER. */
static bool is_part_of_name(const Pcd__Container *container, const char *typed)
{
    g_autofree char *whole = g_strconcat("/", container->name, "/", NULL);
    g_autofree char *part = g_strconcat("/", typed, "/", NULL);
    return strstr(whole, part);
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
    const char *longer = NULL;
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
        if (!longer && is_part_of_name(container, name))
            longer = container->name;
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
    if (!n_matches && (longer || guess.best))
        error_hint(err, "did you mean \"%s\"? `pcctl ps` lists them", longer ? longer : guess.best);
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
    return engine->kind->subscribe(engine, err);
}

int engine_events_fd(const struct engine *engine)
{
    return engine->kind->events_fd(engine);
}

bool engine_read_events(struct engine *engine, bool readable, engine_event_fn *on_event,
                        void *context)
{
    return engine->kind->read_events(engine, readable, on_event, context);
}
