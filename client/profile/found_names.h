/* found_names.h: names that were found after the recording, by build ID and place. */
#pragma once

#include "profile/profile.h"

struct found_names;
/* Borrows the profile, which keeps the names' lines. */
struct found_names *found_names_new(struct profile *profile);
void found_names_free(struct found_names *found);
DEFINE_OWNED(found_names);

bool found_names_add(struct found_names *found, const Pcd__FoundNames *sent, struct error *err);
/* Gives each location of the profile its found name, where that says more than the one it has. */
void found_names_apply(const struct found_names *found);
