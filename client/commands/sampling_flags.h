/* sampling_flags.h: the flags that say how to sample. */
#pragma once

#include "commands/options.h"
#include "stream/wire.h"

/* Their settings are a Pcd__RecordRequest, which then borrows from argv. */
extern const struct flag sampling_flags[];
extern const struct flag duration_flags[];
/* For a -d with another default. */
bool sampling_flags_set_duration(void *request, const struct flag *flag, const char *value,
                                 struct error *err);

/* Tells the user if the mode changes its target. */
void sampling_flags_announce(const Pcd__RecordRequest *request);
