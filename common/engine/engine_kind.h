/* engine_kind.h: what engine.c asks of each API. Filters are not the kind's concern. */
#pragma once

#include "engine/engine.h"

struct engine {
    const struct engine_kind *kind;
    struct sockaddr_un address;
    engine_filter_fn *is_visible;
    const void *filter_context;
    union {
        struct {
            char prefix[16]; /* "/v1.41" */
            struct http_reply *events;
        } docker;
        struct {
            bool is_containerd;
            struct cri_watch *watch;
        } cri;
    };
};

struct engine_kind {
    /* Whether the address speaks this API. */
    bool (*greet)(struct engine *engine, struct error *err);
    void (*clear)(struct engine *engine);
    /* `key` and `value` are NULL, or as for engine_list_like. Of those that share a name, the one
     * that the name stands for comes first. */
    GPtrArray *(*list)(const struct engine *engine, bool stopped_too, const char *key,
                       const char *value, struct error *err);
    /* With its PID. It must know a whole ID, and may know names. It may fail and leave err as it
     * was. */
    Pcd__Container *(*inspect)(const struct engine *engine, const char *name, struct error *err);
    bool (*subscribe)(struct engine *engine, struct error *err);
    int (*events_fd)(const struct engine *engine);
    bool (*read_events)(struct engine *engine, bool readable, engine_event_fn *on_event,
                        void *context);
};

extern const struct engine_kind engine_kind_docker, engine_kind_cri;
