/* progress.h: one line that rewrites itself on standard error, if that is a terminal. */
#pragma once

#include "profile/profile.h"

/* `wanted_ns` is 0 for a recording with no set end. */
void progress_show(const struct profile *profile, uint64_t wanted_ns, bool is_stopping);
void progress_clear(void);
