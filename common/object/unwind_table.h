/* unwind_table.h: the rules that a file states in .eh_frame or .debug_frame. They are compiled on
 * first use, and kept by address range. */
#pragma once

#include "object/elf_image.h"
#include "object/unwind_rule.h"

struct unwind_table;
/* Borrows the image, and may hide its sections from later readers. A file with no unwind data
 * gives an empty table. */
struct unwind_table *unwind_table_new(const struct elf_image *image);
void unwind_table_free(struct unwind_table *table);
DEFINE_OWNED(unwind_table);

/* The rule lives as long as the table. NULL if the file has none for this address. */
const struct unwind_rule *unwind_table_find(struct unwind_table *table, uint64_t address);
