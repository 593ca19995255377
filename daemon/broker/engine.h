/* engine.h: the container engine, by Docker's API. pcd only ever reads from it. Each call blocks
 * for a few seconds at most. Containers are for message_free. */
#pragma once

#include "broker/engine_json.h"

struct engine;
/* Takes the first of these addresses, one to a line, at which an engine answers. */
struct engine *engine_new(const char *addresses, struct error *err);
void engine_free(struct engine *engine);
DEFINE_OWNED(engine);

/* An array that owns its containers, which lack their PIDs. */
GPtrArray *engine_list(struct engine *engine, bool stopped_too, struct error *err);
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
