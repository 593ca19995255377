/* sampling_flags.h: the flags that say how to sample. */
#pragma once

#include "commands/options.h"

/* Their settings are a Pcd__RecordRequest, which then borrows from argv. */
extern const struct flag sampling_flags[];
