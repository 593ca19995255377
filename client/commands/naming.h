/* naming.h: gives a finished profile the names that debug files have for it. */
#pragma once

#include "profile/profile.h"

/* Where debug files are looked for. With neither, these functions do nothing. */
struct naming {
    GPtrArray *folders; /* of paths */
    bool asks_servers;
};

/* Finds what would make naming fail, so that it can be told before anything is recorded. */
bool naming_check(const struct naming *naming, struct error *err);
/* Also appends the new names to `frames`, unless that is NULL. Any trouble becomes a warning. */
void naming_run(const struct naming *naming, struct profile *profile, GByteArray *frames);
