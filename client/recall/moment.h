/* moment.h: times in the past, as people type them. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* As in RecallRequest: above 0 a Unix time, and otherwise so long before the daemon's present. */
struct moments {
    int64_t since_ns;
    int64_t until_ns;
};

/* Each text is "now", "10m", "14:05", "2026-01-02", "2026-01-02 14:05" or RFC 3339. One that names
 * no zone is in that of `now`, and a time of day is the last one that has come. */
bool moments_parse(const char *since, const char *until, GDateTime *now, struct moments *moments,
                   struct error *err);
