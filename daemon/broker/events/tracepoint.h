/* tracepoint.h: the kernel's tracepoints, as tracefs lists them. */
#pragma once

#include "broker/events/event_spec.h"

/* Neither part of the name may hold a slash or a dot. */
bool tracepoint_find(const char *system, const char *name, struct event_spec *spec,
                     struct error *err);
/* Those that match a pattern with * and ?, as "system:name" in order. The array owns them. */
GPtrArray *tracepoint_list(const char *pattern);
