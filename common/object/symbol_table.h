/* symbol_table.h: the functions that an ELF file's .symtab and .dynsym name. */
#pragma once

#include "object/elf_image.h"

struct symbol_table;
/* Borrows the image. A file with no symbols gives an empty table. */
struct symbol_table *symbol_table_new(const struct elf_image *image);
void symbol_table_free(struct symbol_table *table);
DEFINE_OWNED(symbol_table);

/* The raw name of the function that holds this address, or NULL: never that of a neighbour.
 * A symbol with no size holds only its own address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
