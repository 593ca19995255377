/* engine_json.h: reads the documents of Docker's API, which Podman shares. Whatever is missing or
 * of the wrong type reads as empty. */
#pragma once

#include <jansson.h>

#include "stream/wire.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* From an entry of the list, or from an inspection. For message_free; NULL if it has no ID. */
Pcd__Container *engine_json_container(const json_t *document);

/* A label's value, or NULL. */
const char *engine_label(const Pcd__Container *container, const char *key);
/* `text` is KEY=VALUE, or KEY for any value. */
bool engine_has_label(const Pcd__Container *container, const char *text);

enum {
    CONTAINER_ID_LENGTH = 64,
    SHORT_ID_LENGTH = 12,
    /* These keep a container's facts within one message. */
    ENGINE_MAX_TEXT_BYTES = 4096,
    ENGINE_MAX_LABEL_BYTES = 512 << 10,
};

/* An ID goes into URLs, and is looked for in cgroup paths. */
bool engine_is_id(const char *text);

struct engine_event {
    enum {
        ENGINE_CREATED,
        ENGINE_STARTED,
        ENGINE_DIED,
        ENGINE_OUT_OF_MEMORY,
        ENGINE_REMOVED,
        ENGINE_RENAMED,
    } action;
    char id[CONTAINER_ID_LENGTH + 1];
    int exit_code;
};

/* Fails for events of any other kind. */
bool engine_json_event(const json_t *document, struct engine_event *event);
