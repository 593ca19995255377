/* go_table.h: the tables that Go's runtime keeps of its own code (the pclntab), from Go 1.16 on.
 * Stripping leaves them in place. They are read piece by piece, never loaded. */
#pragma once

#include "object/symbol_table.h"

struct go_frame {
    char *function;      /* any bytes */
    char *file;          /* NULL if unknown */
    uint32_t line;       /* 0 if unknown */
    uint32_t start_line; /* of the function; 0 before Go 1.20 */
};

/* What an unwinder needs to know of an address. */
struct go_place {
    char function[64];    /* cut short if it is longer, which none of the runtime's is */
    uint64_t entry;       /* of the function */
    uint32_t frame_bytes; /* how far the function has lowered the stack pointer by here */
    bool writes_sp;       /* it may have moved to another stack */
};

struct go_table;
/* Borrows the image. NULL if it holds no Go code, or its tables are damaged. */
struct go_table *go_table_new(const struct elf_image *image);
void go_table_free(struct go_table *table);
DEFINE_OWNED(go_table);

/* A new array of struct go_frame, which frees their strings: the innermost inlined function first,
 * and last the one that holds the address. NULL where the code is not Go's. */
GArray *go_table_frames(const struct go_table *table, uint64_t address);
/* The addresses that the function around this one takes up. */
bool go_table_bounds(const struct go_table *table, uint64_t address, uint64_t *start,
                     uint64_t *end);
bool go_table_place(const struct go_table *table, uint64_t address, struct go_place *place);

/* Shows each function as a symbol, whose name lasts only for the call. */
void go_table_visit(const struct go_table *table, symbol_visit_fn *visit, void *context);
