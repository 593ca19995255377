/* comparison_text.h: a comparison in words. All of it is safe for a terminal. */
#pragma once

#include "diff/comparison.h"

/* One sentence, for g_free. */
char *comparison_text_verdict(const struct comparison *comparison);
/* Appends lines to an array that owns them. */
void comparison_text_totals(const struct comparison *comparison, GPtrArray *lines);

void comparison_text_write(const struct comparison *comparison, size_t most_rows, GString *out);

/* The function that a verdict names: the one that grew most beyond noise, or NULL. */
const struct comparison_row *comparison_text_culprit(const struct comparison *comparison);
