/* order.h: the page's request for a recording, which is JSON:
 *   {"hosts": [0], "containers": ["api"], "duration": "30s", "frequency": "999", "event": "",
 *    "mode": "cpu", "function": "", "note": "", "code": true}
 * With "since" and "until" in place of the settings, it is for the flight recorder.
 * Hosts are numbered as on the command line, so a request can reach no other. */
#pragma once

#include "commands/options.h"

struct order {
    GPtrArray *words;  /* for `pcctl profile`, from its name on; each value is joined to its flag */
    GArray *endpoints; /* copies of those that were chosen */
    char *stem;        /* a name for the file, with no folder and no leading dot or dash */
    uint64_t duration_ns;
    bool recalls; /* the words are for `pcctl recall` */
};

struct order *order_parse(const char *text, size_t size, const struct endpoint *endpoints,
                          size_t n_endpoints, struct error *err);
void order_free(struct order *order);
DEFINE_OWNED(order);
