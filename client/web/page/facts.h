/* facts.h: what the page's summary says of a whole recording. data.js has the types. */
#pragma once

#include "analysis/analysis.h"
#include "terminal/json_value.h"

json_t *facts_of(const struct analysis *analysis);
