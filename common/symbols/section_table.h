/* section_table.h: the sections of any little-endian ELF file, loadable or not, by name. Reading
 * one inflates it if it is compressed. */
#pragma once

#include <libelf.h>

#include "base/error.h"
#include "base/owned.h"

struct section {
    const char *name; /* the table's */
    uint64_t address;
    uint64_t size; /* once inflated. The file claims it: bound it before reading. */
    /* For section_table.c alone: */
    uint64_t stored_offset;
    uint64_t stored_size;
    uint32_t compression;
};

struct section_table;
/* Borrows fd, which must outlive the table. */
struct section_table *section_table_new(int fd, struct error *err);
/* Borrows a file that libelf has in memory. */
struct section_table *section_table_new_in_memory(Elf *elf, struct error *err);
void section_table_free(struct section_table *table);
DEFINE_OWNED(section_table);

Elf *section_table_handle(const struct section_table *table);

/* ".debug_x" also finds ".zdebug_x". A section whose bytes were stripped has an address and a
 * size, but cannot be read. */
bool section_table_find(const struct section_table *table, const char *name,
                        struct section *section);
bool section_has_bytes(const struct section *section);
/* `into` has room for section->size bytes. */
bool section_table_read(const struct section_table *table, const struct section *section,
                        void *into, struct error *err);
/* Whether it would read as these section->size bytes. */
bool section_table_reads_as(const struct section_table *table, const struct section *section,
                            const uint8_t *bytes);
/* The bytes of a section, or NULL if it is absent, unreadable or longer than `most`. */
GBytes *section_table_load(const struct section_table *table, const char *name, size_t most);
