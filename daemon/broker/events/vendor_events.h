/* vendor_events.h: events by the names in a processor's manual, such as INST_RETIRED.ANY_P. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct vendor_event {
    uint32_t type;
    uint64_t config[3];
};

/* Whether this pcd can look them up. */
bool vendor_events_are_known(void);
bool vendor_events_find(const char *name, struct vendor_event *event);
/* Adds each name that this machine has, for g_free. */
void vendor_events_list(GPtrArray *names);
