/* target_flags.h: the flags that say what to profile. */
#pragma once

#include "commands/options.h"
#include "stream/wire.h"

/* Their settings are a Pcd__RecordRequest, which then borrows from argv. */
extern const struct flag target_flags[];
void target_flags_clear(Pcd__RecordRequest *request);
