/* export_table.h: looks up what a 64-bit ELF file exports, as the loader would: through its GNU
 * hash table, with a few small reads. It works on stripped files. */
#pragma once

#include "object/elf_image.h"

struct export_table {
    const struct elf_image *image;
    uint64_t hashes;
    uint64_t symbols;
    uint64_t names;
};

struct exported {
    uint64_t address; /* 0 if the file does not define the name */
    uint64_t size;
};

/* Borrows the image. The table of a file that exports nothing finds nothing. */
struct export_table export_table_of(const struct elf_image *image);
struct exported export_table_find(const struct export_table *table, const char *name);
/* The value that a variable of four bytes has in the file. One with no bytes there is 0. */
bool export_table_int(const struct export_table *table, const char *name, int32_t *value);
