/* nearest.h: the cure for a misspelt name. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

/* Makes the hint the few `names` that are nearest to `typed`, if any is near. Yields false. */
bool nearest_suggest(const char *typed, const GPtrArray *names, struct error *err);
