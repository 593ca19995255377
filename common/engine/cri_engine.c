/* cri_engine.c: containerd and CRI-O, as the kubelet uses them. Their lists hold no sandboxes. */
#include "base/sorted.h"
#include "engine/cri_message.h"
#include "engine/cri_service.h"
#include "engine/cri_watch.h"
#include "engine/engine_kind.h"

enum {
    MAX_LIST_BYTES = 64 << 20 /* each container repeats the labels of its pod */
};

static void *blame(const struct engine *engine, struct error *err)
{
    error_hint(err, "`crictl ps` on the node shows whether the runtime is well");
    error_prefix(err, "the engine at %s", engine->address.sun_path);
    return NULL;
}

static bool greet(struct engine *engine, struct error *err)
{
    OWNED_MESSAGE(Cri__Version) version = cri_ask_version(&engine->address, err);
    if (version) {
        engine->cri.is_containerd = g_str_equal(version->runtime_name, "containerd");
        return true;
    }
    if (err->kind != ERROR_UNSUPPORTED)
        return blame(engine, err);
    return error_set(err, ERROR_UNSUPPORTED, 0,
                     "name the socket that the kubelet uses, or Docker's; containerd needs version "
                     "1.6 or later, with its cri plugin on",
                     "the engine at %s does not serve version 1 of the CRI",
                     engine->address.sun_path);
}

static void clear(struct engine *engine)
{
    cri_watch_free(engine->cri.watch);
}

static const Cri__Pod *pod_of(const Cri__Container *listed, const Cri__Pods *pods)
{
    for (size_t i = 0; i < pods->n_pods; i++)
        if (g_str_equal(pods->pods[i]->id, listed->pod_id))
            return pods->pods[i];
    return NULL;
}

static Pcd__Container *describe(const struct engine *engine, const char *id, bool with_pid,
                                struct error *err)
{
    OWNED_MESSAGE(Cri__Containers) list = cri_ask_containers(&engine->address, id, err);
    if (!list)
        return blame(engine, err);
    for (size_t i = 0; i < list->n_containers; i++) {
        const Cri__Container *listed = list->containers[i];
        if (!g_str_equal(listed->id, id))
            continue;
        OWNED_MESSAGE(Cri__Pods) pods = cri_ask_pods(&engine->address, listed->pod_id, err);
        OWNED_MESSAGE(Cri__Details) details =
            pods ? cri_ask_details(&engine->address, id, with_pid, err) : NULL;
        return details ? cri_message_container(listed, pod_of(listed, pods), details)
                       : blame(engine, err);
    }
    error_set(err, ERROR_NOT_FOUND, 0, "`pcctl ps` lists them", "no container named \"%s\"", id);
    return NULL;
}

static Pcd__Container *inspect(const struct engine *engine, const char *name, struct error *err)
{
    return engine_is_id(name) ? describe(engine, name, true, err) : NULL;
}

/* Each restart leaves a container of the same name behind. */
static int by_claim_to_a_name(const void *left, const void *right)
{
    const Cri__Container *a = *(Cri__Container *const *)left;
    const Cri__Container *b = *(Cri__Container *const *)right;
    int by_state = (b->state == CRI__STATE__RUNNING) - (a->state == CRI__STATE__RUNNING);
    return by_state ? by_state : COMPARE(b->created_ns, a->created_ns);
}

static GPtrArray *list(const struct engine *engine, bool stopped_too, const char *key,
                       const char *value, struct error *err)
{
    g_autoptr(GPtrArray) containers = g_ptr_array_new_with_free_func(message_free);
    if (g_strcmp0(key, "id") == 0 && engine_is_id(value)) {
        Pcd__Container *only = describe(engine, value, false, err);
        if (only)
            g_ptr_array_add(containers, only);
        return only || err->kind == ERROR_NOT_FOUND ? MOVE(containers) : NULL;
    }
    /* In this order, since a pod is made before its containers. */
    OWNED_MESSAGE(Cri__Containers) all = cri_ask_containers(&engine->address, NULL, err);
    OWNED_MESSAGE(Cri__Pods) pods = all ? cri_ask_pods(&engine->address, NULL, err) : NULL;
    if (!pods)
        return blame(engine, err);
    g_autoptr(GHashTable) pods_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < pods->n_pods; i++)
        g_hash_table_insert(pods_by_id, pods->pods[i]->id, pods->pods[i]);
    if (all->n_containers)
        qsort(all->containers, all->n_containers, sizeof(Cri__Container *), by_claim_to_a_name);
    size_t bytes = 0;
    for (size_t i = 0; i < all->n_containers; i++) {
        const Cri__Container *listed = all->containers[i];
        Pcd__Container *container =
            stopped_too || listed->state == CRI__STATE__RUNNING
                ? cri_message_container(listed, g_hash_table_lookup(pods_by_id, listed->pod_id),
                                        NULL)
                : NULL;
        if (!container)
            continue;
        g_ptr_array_add(containers, container);
        bytes += pcd__container__get_packed_size(container);
        if (bytes > MAX_LIST_BYTES) {
            error_set(err, ERROR_LIMIT, 0, NULL, "its containers' labels are over %d MiB",
                      MAX_LIST_BYTES >> 20);
            return blame(engine, err);
        }
    }
    return MOVE(containers);
}

static bool subscribe(struct engine *engine, struct error *err)
{
    engine->cri.watch = cri_watch_new(&engine->address, engine->cri.is_containerd, err);
    return engine->cri.watch || blame(engine, err);
}

static int events_fd(const struct engine *engine)
{
    return cri_watch_fd(engine->cri.watch);
}

static bool read_events(struct engine *engine, G_GNUC_UNUSED bool readable,
                        engine_event_fn *on_event, void *context)
{
    return cri_watch_read(engine->cri.watch, on_event, context);
}

const struct engine_kind engine_kind_cri = {greet,     clear,     list,       inspect,
                                            subscribe, events_fd, read_events};
