/* watch.h: receives a recording from each host and shows its recent part, until it ends. */
#pragma once

#include "top/history.h"
#include "transport/carrier.h"

struct watch {
    const struct endpoint *endpoints;
    size_t n_endpoints;
    Pcd__RecordRequest *request;
    uint64_t interval_ns;
    uint64_t window_ns;
    size_t most_rows;
    struct history *history; /* takes what arrives */
    bool is_armed;           /* on any host */
};

/* Fails if any host did. A key or a signal ends the recording, and is no failure. */
bool watch_run(struct watch *watch, struct error *err);
