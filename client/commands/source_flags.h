/* source_flags.h: --source-dir. */
#pragma once

#include "annotate/source_finder.h"
#include "commands/options.h"

/* Their settings are a struct source_finder. */
extern const struct flag source_flags[];
