/* symbol_table.h: the functions that .symtab and .dynsym name, in a file and its debug files. */
#pragma once

#include "object/elf_image.h"

struct symbol_table;
struct symbol_table *symbol_table_new_empty(void);
void symbol_table_free(struct symbol_table *table);
DEFINE_OWNED(symbol_table);

/* Borrows `elf`. On failure the table still has whatever was sound. */
bool symbol_table_add(struct symbol_table *table, Elf *elf, struct error *err);

/* The raw name of the function that holds this address, or NULL: never that of a neighbour.
 * A symbol with no size holds only its own address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
/* The addresses that the same function takes up. False if it has no size. */
bool symbol_table_bounds(const struct symbol_table *table, uint64_t address, uint64_t *start,
                         uint64_t *end);
const char *symbol_table_starting_at(const struct symbol_table *table, uint64_t address);
/* The last symbol up to this address, if it has no size; else NULL. */
const char *symbol_table_open_ended(const struct symbol_table *table, uint64_t address,
                                    uint64_t *start);

typedef void symbol_visit_fn(void *context, const char *name, const GElf_Sym *symbol);

/* Shows all that a file defines, aliases and variables too. The names live as long as `elf`. */
void symbol_table_visit(Elf *elf, symbol_visit_fn *visit, void *context);
bool symbol_is_function(const GElf_Sym *symbol);
