/* excerpts.h: the source text around the lines that were sampled, and no more of it. */
#pragma once

#include "web/page/reach.h"

/* Appends the member "sources", which is empty unless the profile has a source finder. */
void excerpts_write(const struct profile *profile, const struct subset *locations, GString *out);
