/* wait_reasons.h: ends each waiting stack in its reason, such as "[lock]". The names in the stack
 * settle what pcd could only guess from a system call. */
#pragma once

#include "profile/profile.h"

/* For the samples that have been added since the last time. */
void wait_reasons_settle(struct profile *profile);

/* Whether this is the module of those frames. */
bool wait_reasons_own(const struct profile_module *module);

/* "running", "lock" and so on. */
const char *wait_reasons_word(Pcd__State state);
