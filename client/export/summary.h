/* summary.h: what every view says before its functions: what was profiled, what limited it, how it
 * ended, and how good the profile is. */
#pragma once

#include "analysis/analysis.h"

/* An array that owns its lines, which are safe for a terminal. */
GPtrArray *summary_lines(const struct analysis *analysis);

/* The profile's warnings and their hints in the same form, `most` of them at most. */
GPtrArray *summary_warning_lines(const struct profile *profile, size_t most);

/* A function as a table shows it, for g_free: kernel code ends in "_[k]". */
char *summary_function_name(const struct function *function);
