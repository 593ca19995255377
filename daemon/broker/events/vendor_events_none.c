/* vendor_events_none.c: for a pcd that is built without libpfm4. */
#include "broker/events/vendor_events.h"

bool vendor_events_are_known(void)
{
    return false;
}

bool vendor_events_find(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED struct vendor_event *event)
{
    return false;
}

void vendor_events_list(G_GNUC_UNUSED GPtrArray *names)
{
}
