/* candidates.h: what a profile has that a condition could have asked for. */
#pragma once

#include "analysis/condition.h"

/* Sets the hint of `err`. */
void candidates_hint(const struct condition *condition, const struct profile *profile,
                     struct error *err);
