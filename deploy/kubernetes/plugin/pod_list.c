#include "pod_list.h"

#include "engine/engine_json.h"

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *name_at(const json_t *object, const char *key)
{
    const char *text = text_at(object, key);
    bool is_name = g_ascii_isalnum(*text) && !text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS ".-")];
    return is_name ? text : "";
}

static void pod_free(void *element)
{
    struct pod *pod = element;
    g_free(pod->name);
    g_free(pod->namespace);
    g_free(pod->node);
    g_free(pod->standing);
    g_strfreev(pod->containers);
    g_strfreev(pod->running);
    g_free(pod);
}

GPtrArray *pod_list_new(void)
{
    return g_ptr_array_new_with_free_func(pod_free);
}

void pod_list_add(GPtrArray *pods, const char *namespace, const char *name, const char *node)
{
    struct pod *pod = g_new0(struct pod, 1);
    pod->name = g_strdup(name);
    pod->namespace = g_strdup(namespace);
    pod->node = g_strdup(node);
    g_ptr_array_add(pods, pod);
}

static void read_pod(GPtrArray *pods, const json_t *document)
{
    static const char *const kinds[][2] = {
        {"containers", "containerStatuses"},
        {"initContainers", "initContainerStatuses"},
        {"ephemeralContainers", "ephemeralContainerStatuses"},
    };
    const json_t *metadata = json_object_get(document, "metadata");
    const json_t *spec = json_object_get(document, "spec");
    const json_t *status = json_object_get(document, "status");
    if (!*name_at(metadata, "name") || !*name_at(metadata, "namespace"))
        return;
    pod_list_add(pods, name_at(metadata, "namespace"), name_at(metadata, "name"),
                 name_at(spec, "nodeName"));

    g_autoptr(GStrvBuilder) containers = g_strv_builder_new();
    g_autoptr(GStrvBuilder) running = g_strv_builder_new();
    const char *reason = text_at(status, "reason");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const json_t *declared = json_object_get(spec, kinds[kind][0]);
        for (size_t i = 0; i < json_array_size(declared); i++)
            g_strv_builder_add(containers, name_at(json_array_get(declared, i), "name"));
        const json_t *reported = json_object_get(status, kinds[kind][1]);
        for (size_t i = 0; i < json_array_size(reported); i++) {
            const json_t *state = json_object_get(json_array_get(reported, i), "state");
            if (json_object_get(state, "running"))
                g_strv_builder_add(running, name_at(json_array_get(reported, i), "name"));
            if (!*reason)
                reason = text_at(json_object_get(state, "waiting"), "reason");
        }
    }
    struct pod *pod = pods->pdata[pods->len - 1];
    pod->containers = g_strv_builder_end(containers);
    pod->running = g_strv_builder_end(running);
    pod->standing = g_strconcat(text_at(status, "phase"), *reason ? ", " : "", reason, NULL);
}

GPtrArray *pod_list_parse(const char *text, struct error *err)
{
    g_autoptr(json_t) document = json_loads(text, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(document)) {
        error_set(err, ERROR_MALFORMED, 0, "check that `kubectl get pods -o json` works",
                  "kubectl's answer is not JSON");
        return NULL;
    }
    GPtrArray *pods = pod_list_new();
    const json_t *items = json_object_get(document, "items");
    for (size_t i = 0; i < json_array_size(items); i++)
        read_pod(pods, json_array_get(items, i));
    if (!items)
        read_pod(pods, document);
    return pods;
}
