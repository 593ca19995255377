/* engine.h: the container engine, by Docker's API or by Kubernetes' CRI. Each call blocks for a few
 * seconds at most. Containers are for message_free. */
#pragma once

#include "engine/engine_json.h"
#include "engine/http_reply.h"

/* Where to look, one address to a line, for g_free: `chosen`, else DOCKER_HOST, else the usual
 * places. */
char *engine_addresses(const char *chosen);

struct engine;
/* Takes the first of these addresses, one to a line, at which an engine answers. */
struct engine *engine_new(const char *addresses, struct error *err);
void engine_free(struct engine *engine);
DEFINE_OWNED(engine);

typedef bool engine_filter_fn(const void *context, const Pcd__Container *container);
/* From now on, the containers that `is_visible` refuses seem not to exist. */
void engine_set_filter(struct engine *engine, engine_filter_fn *is_visible, const void *context);

/* A GET, or a POST of `json` unless that is NULL. Each fails unless the engine speaks Docker's
 * API, and reports success. */
struct http_reply *engine_ask(const struct engine *engine, const char *path, const char *json,
                              enum http_stage stage, struct error *err);
json_t *engine_ask_json(const struct engine *engine, const char *path, const char *json,
                        struct error *err);

/* An array that owns its containers, which lack their PIDs. */
GPtrArray *engine_list(struct engine *engine, bool stopped_too, struct error *err);
/* Those, running or not, whose `key` ("id" or "name") holds `value`, and perhaps others. Unlike
 * engine_find, it does not wait for a container that is starting. */
GPtrArray *engine_list_like(struct engine *engine, const char *key, const char *value,
                            struct error *err);
/* By name, ID or unique ID prefix. */
Pcd__Container *engine_find(struct engine *engine, const char *name, struct error *err);

/* From now on, events gather on engine_events_fd. */
bool engine_subscribe(struct engine *engine, struct error *err);
int engine_events_fd(const struct engine *engine);

typedef void engine_event_fn(void *context, const struct engine_event *event);
/* Reports the events that have come, after one read if the descriptor is `readable`. Gives false
 * when there will be no more. */
bool engine_read_events(struct engine *engine, bool readable, engine_event_fn *on_event,
                        void *context);
