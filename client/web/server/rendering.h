/* rendering.h: turns entries of the catalog into what a request asked for. It runs in a task, and
 * writes to standard output. */
#pragma once

#include "annotate/source_finder.h"
#include "export/format.h"
#include "web/server/catalog.h"

struct rendering {
    struct source_finder *sources;
    GPtrArray *entries;          /* one; or a comparison's runs, the base's first */
    const struct format *format; /* NULL for the page's own data */
    guint n_base;
    const char *work; /* as for `diff --work`, or NULL */
};

/* Reads the entry, and writes nothing. */
bool rendering_try(const struct rendering *rendering, struct error *err);
bool rendering_write_profile(const struct rendering *rendering, struct error *err);
bool rendering_write_comparison(const struct rendering *rendering, struct error *err);
