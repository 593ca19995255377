/* sheet_text.h: counts for a terminal. */
#pragma once

#include "counts/sheet.h"

void sheet_text(const struct sheet *sheet, GString *out);
/* A line for the total, or for each row, in columns of fixed width. `host` may be NULL. */
void sheet_text_interval(const struct sheet *sheet, const char *host, uint64_t end_ns,
                         bool with_heading, GString *out);
