/* summary.h: what every view says before its functions: what was profiled, what limited it, how it
 * ended, and how good the profile is. */
#pragma once

#include "analysis/analysis.h"
#include "terminal/wording.h"

/* An array that owns its lines, which are safe for a terminal. */
GPtrArray *summary_lines(const struct analysis *analysis);

/* The first of them, about the targets. */
GPtrArray *summary_target_lines(const struct profile *profile);

/* The profile's warnings and their hints in the same form, `most` of them at most. */
GPtrArray *summary_warning_lines(const struct profile *profile, size_t most);

/* Takes over the lines. */
void summary_write(GPtrArray *lines, GString *out);
/* After an empty line, if there are any. */
void summary_write_warnings(const struct profile *profile, size_t most, GString *out);

/* For g_free, and not yet safe for a terminal. The end is NULL if the target ran throughout. */
char *summary_describe_target(const struct profile_target *target);
char *summary_describe_end(const struct profile_target *target);

/* What was profiled, in a few words for a window's title. For g_free, and not yet safe. */
char *summary_title(const struct profile *profile);
/* The line that says how much a filter left, for g_free. NULL if the profile is not filtered. */
char *summary_describe_filter(const struct analysis *analysis);

/* A weight for a column that its unit heads: "4,990", "0.25" or "12.5 MiB". */
struct word summary_weight(const struct analysis *analysis, double weight);
const char *summary_weight_heading(const struct analysis *analysis);

/* The same with its unit, for g_free, and safe for a terminal. */
char *summary_amount(const struct analysis *analysis, double weight);

/* A function as a table shows it, for g_free: kernel code ends in "_[k]". */
char *summary_function_name(const struct function *function);
