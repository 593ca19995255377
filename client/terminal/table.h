/* table.h: text in aligned columns. Cells may hold untrusted text. */
#pragma once

#include "base/owned.h"

struct table;
/* `alignments` has 'l' or 'r' for each column, and is borrowed. Longer cells are cut. */
struct table *table_new(const char *alignments, size_t max_width);
void table_free(struct table *table);
DEFINE_OWNED(table);

/* Takes one string for each column. */
void table_add_row(struct table *table, const char *const *cells);
void table_write(const struct table *table, GString *out);
