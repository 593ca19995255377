/* naming_flags.h: --symbol-dir and --debuginfod. */
#pragma once

#include "commands/options.h"
#include "profile/naming.h"

/* Their settings are a struct naming, which borrows the folders' paths from argv. */
extern const struct flag naming_flags[];
