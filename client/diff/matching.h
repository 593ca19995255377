/* matching.h: which functions of several profiles are the same one, though the program has been
 * rebuilt. Each such function is a row. */
#pragma once

#include "diff/comparison.h"

#define NO_ROW UINT32_MAX

struct matching;
/* Appends the rows, with no figures yet, to `rows`. Their strings live as long as the matching. */
struct matching *matching_new(const struct comparison_request *request, GArray *rows);
void matching_free(struct matching *matching);

/* The row of each function in the table, for g_free. What is not sampled code has NO_ROW. The
 * analysis is one of the request's, or several of those merged. */
uint32_t *matching_rows(const struct matching *matching, const struct analysis *analysis);
