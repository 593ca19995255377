/* naming_flags.h: --symbol-dir and --debuginfod. */
#pragma once

#include "commands/naming.h"
#include "commands/options.h"

/* Their settings are a struct naming, which borrows the folders' paths from argv. */
extern const struct flag naming_flags[];
