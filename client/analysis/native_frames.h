/* native_frames.h: shows a profile as a runtime's own profiler would. */
#pragma once

#include "profile/profile.h"

/* In each stack that has frames of a language, leaves only those, so that native and kernel time
 * counts for the function that caused it. Fails if no stack has any. */
bool native_frames_hide(struct profile *profile, struct error *err);
