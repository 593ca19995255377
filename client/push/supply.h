/* supply.h: keeps a recording going on one host, and fills the spool from it. It has a thread of
 * its own, so that neither the store nor another host can hold it up. */
#pragma once

#include "push/packer.h"
#include "transport/carrier.h"

enum supply_phase {
    SUPPLY_STARTING,
    SUPPLY_REFUSED, /* it has failed, and never yet recorded */
    SUPPLY_BEGUN,
};

struct supply_state {
    enum supply_phase phase;
    bool has_ended;
    bool has_fault; /* which no later recording has made good */
    struct error fault;
};

struct supply;
/* Borrows what these point to. Each change of state rings the spool's bell. Unless it `insists`, it
 * ends if its first attempt fails. */
struct supply *supply_start(struct endpoint endpoint, const Pcd__RecordRequest *request,
                            struct packing packing, bool insists);
/* Stops it, and waits for that. */
void supply_free(struct supply *supply);

/* It ends once the rest of the recording has come, or after some seconds without it. */
void supply_stop(struct supply *supply);
struct supply_state supply_state(struct supply *supply);
