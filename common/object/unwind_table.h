/* unwind_table.h: how to find the caller from each address of one file. Rules are compiled from
 * .eh_frame on first use, and kept by address range. */
#pragma once

#include <elfutils/libdw.h>

#include "object/elf_image.h"
#include "object/registers.h"

/* How to get one value. The CFA is the caller's stack pointer just before its call. */
struct unwind_recipe {
    enum {
        RECIPE_AT_CFA,        /* stored at CFA + offset */
        RECIPE_REGISTER,      /* register `from` + offset */
        RECIPE_EXPRESSION,    /* the result of ops */
        RECIPE_AT_EXPRESSION, /* stored at the result of ops */
    } kind;
    uint32_t into; /* the caller's register that it gives */
    uint64_t from;
    uint64_t offset; /* wraps when negative */
    Dwarf_Op *ops;
    size_t n_ops;
};

struct unwind_rule {
    bool outermost;    /* there is no caller, and the rest is unset */
    bool signal_frame; /* the "caller" was interrupted, so its PC is not a return address */
    bool after_clone;  /* it is the parent's: the new thread, whose result is 0, has no caller */
    struct unwind_recipe cfa;
    size_t n_saved;
    struct unwind_recipe saved[];
};

struct unwind_table;
/* Borrows the image. A file with no unwind data gives an empty table. */
struct unwind_table *unwind_table_new(const struct elf_image *image);
void unwind_table_free(struct unwind_table *table);
DEFINE_OWNED(unwind_table);

/* The rule lives as long as the table. NULL if the file has none for this address. */
const struct unwind_rule *unwind_table_find(struct unwind_table *table, uint64_t address);
