#include "engine/engine_json.h"

#include <stdlib.h>
#include <string.h>

static char *text_of(const json_t *value)
{
    bool usable = json_is_string(value) && json_string_length(value) <= ENGINE_MAX_TEXT_BYTES;
    return usable ? (char *)json_string_value(value) : "";
}

static char *text_at(const json_t *object, const char *key)
{
    return text_of(json_object_get(object, key));
}

bool engine_is_id(const char *text)
{
    return strlen(text) == CONTAINER_ID_LENGTH &&
           strspn(text, "0123456789abcdef") == CONTAINER_ID_LENGTH;
}

/* A list also gives names such as "/web/db", by which other containers link to this one. */
static char *own_name(const json_t *document)
{
    char *name = text_at(document, "Name");
    const json_t *names = json_object_get(document, "Names");
    for (size_t i = 0; !*name && i < json_array_size(names); i++) {
        char *candidate = text_of(json_array_get(names, i));
        if (*candidate && !strchr(candidate + 1, '/'))
            name = candidate;
    }
    return name + (*name == '/');
}

static GPtrArray *read_labels(json_t *object)
{
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    size_t bytes = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        Pcd__Label label = PCD__LABEL__INIT;
        label.key = (char *)json_object_iter_key(at);
        label.value = text_of(json_object_iter_value(at));
        bytes += pcd__label__get_packed_size(&label) + sizeof(uint64_t);
        if (bytes > ENGINE_MAX_LABEL_BYTES)
            break;
        g_ptr_array_add(labels, g_memdup2(&label, sizeof label));
    }
    return labels;
}

static char *label_text(const Pcd__Container *container, const char *key)
{
    const char *value = engine_label(container, key);
    return value ? (char *)value : "";
}

Pcd__Container *engine_json_container(const json_t *document)
{
    Pcd__Container container = PCD__CONTAINER__INIT;
    container.id = text_at(document, "Id");
    if (!engine_is_id(container.id))
        return NULL;
    g_autofree char *short_id = g_strndup(container.id, SHORT_ID_LENGTH);
    container.name = *own_name(document) ? own_name(document) : short_id;

    const json_t *config = json_object_get(document, "Config");
    const json_t *state = json_object_get(document, "State");
    container.image = text_at(config ? config : document, "Image");
    container.image_id = text_at(document, config ? "Image" : "ImageID");
    container.state = config ? text_at(state, "Status") : text_of(state);
    json_int_t pid = json_integer_value(json_object_get(state, "Pid"));
    container.pid = pid > 0 && pid <= INT32_MAX ? (uint32_t)pid : 0;

    g_autoptr(GPtrArray) labels =
        read_labels(json_object_get(config ? config : document, "Labels"));
    container.labels = (Pcd__Label **)labels->pdata;
    container.n_labels = labels->len;
    container.pod = label_text(&container, "io.kubernetes.pod.name");
    container.pod_namespace = label_text(&container, "io.kubernetes.pod.namespace");
    return message_copy(&container.base);
}

bool engine_json_event(const json_t *document, struct engine_event *event)
{
    const json_t *actor = json_object_get(document, "Actor");
    const char *action = text_at(document, "Action");
    if (strcmp(text_at(document, "Type"), "container") != 0 || !engine_is_id(text_at(actor, "ID")))
        return false;

    if (strcmp(action, "create") == 0)
        event->action = ENGINE_CREATED;
    else if (strcmp(action, "destroy") == 0 || strcmp(action, "remove") == 0)
        event->action = ENGINE_REMOVED;
    else if (strcmp(action, "rename") == 0)
        event->action = ENGINE_RENAMED;
    else if (strcmp(action, "start") == 0)
        event->action = ENGINE_STARTED;
    else if (strcmp(action, "die") == 0 || strcmp(action, "died") == 0)
        event->action = ENGINE_DIED;
    else if (strcmp(action, "oom") == 0)
        event->action = ENGINE_OUT_OF_MEMORY;
    else
        return false;

    const json_t *attributes = json_object_get(actor, "Attributes");
    const char *code = text_at(attributes, "exitCode");
    event->exit_code =
        (int)strtol(*code ? code : text_at(attributes, "containerExitCode"), NULL, 10);
    g_strlcpy(event->id, text_at(actor, "ID"), sizeof event->id);
    return true;
}

const char *engine_label(const Pcd__Container *container, const char *key)
{
    for (size_t i = 0; i < container->n_labels; i++)
        if (strcmp(container->labels[i]->key, key) == 0)
            return container->labels[i]->value;
    return NULL;
}

bool engine_has_label(const Pcd__Container *container, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    const char *value = engine_label(container, parts[0]);
    return value && (!parts[1] || strcmp(value, parts[1]) == 0);
}
