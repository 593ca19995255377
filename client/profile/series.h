/* series.h: keeps a profile to one mode and one list of events, whatever is merged into it. */
#pragma once

#include "profile/profile.h"

/* The first segment gives the profile its series, and later ones must have the same, at any rate.
 * The segment has at least one. */
bool series_adopt(struct profile *profile, const Pcd__Segment *segment, struct error *err);
