/* filter_flags.h: the flags that pick some of a saved profile's samples. */
#pragma once

#include "analysis/filter.h"
#include "commands/options.h"

/* Their settings are a struct filter. */
extern const struct flag filter_flags[];
