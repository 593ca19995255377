/* headroom.h: how near a target came to using all the CPU time that it could get. */
#pragma once

#include "analysis/analysis.h"

/* From 0 to about 1, by the tightest of its limits: a quota, the host's CPUs, its neighbours,
 * or the one CPU that a thread can use. The profile must have a duration. */
double headroom_used(const struct analysis *analysis);
