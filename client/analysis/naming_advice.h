/* naming_advice.h: how to get the names that a profiled file lacks. */
#pragma once

#include "profile/profile.h"

/* A hint, for g_free. If it has a command, that comes last, after ": ", and can be pasted. */
char *naming_advice(const struct profile *profile, const struct profile_module *module);
