/* destination_flags.h: -o and --format. */
#pragma once

#include "commands/options.h"
#include "export/destinations.h"

/* Their settings are a struct destinations. */
extern const struct flag destination_flags[];
