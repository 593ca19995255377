/* site.h: what `pcctl web` serves, and to whom. docs/web.md lists the routes. */
#pragma once

#include "annotate/source_finder.h"
#include "web/server/catalog.h"
#include "web/server/guard.h"
#include "web/server/hosts.h"

/* All but the guard are borrowed. */
struct site {
    struct guard guard;
    struct tasks *tasks;
    struct hosts *hosts;
    struct catalog *catalog;
    struct source_finder *sources;
    const struct endpoint *endpoints;
    size_t n_endpoints;
    bool is_closing;
};

struct http_callbacks site_callbacks(struct site *site);
