/* column.h: a list of whole numbers as one short JSON string, which column.js reads.
 *
 * Each number is stored as its difference from the last, in zigzag LEB128. A zero is followed by
 * how many more zeros it stands for. The bytes are in base 64. */
#pragma once

#include "base/owned.h"

/* Starts zeroed. Its numbers must be below 2^52, which JavaScript holds exactly. */
struct column {
    GString *bytes;
    uint64_t last;
    uint64_t n_repeats;
};

void column_add(struct column *column, uint64_t number);
/* Appends `"key":"...",` and leaves the column as it started. */
void column_write(struct column *column, const char *key, GString *out);
