/* inventory.h: what the flight recorders of some hosts have, for `pcctl recall --list`. */
#pragma once

#include "stream/wire.h"
#include "transport/carrier.h"

struct inventory {
    GPtrArray *histories; /* by name; each has its container, and columns of one length */
    GPtrArray *warnings;
    GArray *failures; /* of struct error, one for each host that failed */
};

struct inventory *inventory_fetch(const struct endpoint *endpoints, size_t n_endpoints,
                                  Pcd__RecallRequest *request);
void inventory_free(struct inventory *inventory);
DEFINE_OWNED(inventory);

struct inventory_figures {
    double mean_cpus; /* both are NAN if nothing was measured */
    double peak_cpus;
    int64_t peak_unix_ns; /* the start of that step */
};
struct inventory_figures inventory_figures_of(const Pcd__History *history);

void inventory_write_text(const struct inventory *inventory, bool with_hosts, GString *out);
void inventory_write_json(const struct inventory *inventory, GString *out);
