/* generic_events.h: the software, hardware and cache events that the kernel itself numbers. */
#pragma once

#include "broker/events/event_spec.h"

bool generic_events_find(const char *name, struct event_spec *spec);
/* Adds each name, for g_free. */
void generic_events_list(GPtrArray *names);
