/* event_list.h: a list of events in perf's spelling, such as "{cycles,instructions}:u,cs". */
#pragma once

#include "broker/events/event_spec.h"

struct listed_event {
    char *name; /* with its group's modifiers, or as name= gives it */
    struct event_spec spec;
    bool joins_group; /* that of the event before it */
};

/* An array of struct listed_event, of from 1 to `most`. A tracepoint with * stands for all that
 * match. */
GArray *event_list_parse(const char *text, bool may_trace, size_t most, struct error *err);
