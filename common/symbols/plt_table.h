/* plt_table.h: the stubs through which a file calls other files. They have no symbols, and each
 * linker lays them out in its own way, so a stub is known by the slot that it jumps through. */
#pragma once

#include "object/symbol_table.h"
#include "symbols/section_table.h"

struct plt_table;
/* Borrows all three, which describe one file. Nothing is read until a stub is asked about. */
struct plt_table *plt_table_new(const struct elf_image *image, const struct section_table *sections,
                                const struct symbol_table *symbols);
void plt_table_free(struct plt_table *table);
DEFINE_OWNED(plt_table);

/* The raw name of the function that the stub at this address leads to, or NULL. */
const char *plt_table_find(struct plt_table *table, uint64_t address);
