/* symbolizer.h: all that a file and its debug files say about its code. Use from one thread.
 * It opens no path, and reads only as much as the addresses asked about need. libdw may crash or
 * exit on a hostile file, so a process that must live on should leave this to a child. */
#pragma once

#include "object/symbol_table.h"
#include "symbols/dwarf_index.h"
#include "symbols/source_frame.h"

/* The descriptors are borrowed and must outlive the symbolizer; -1 stands for each that is absent.
 * debug_link.h says where to look for them. */
struct symbolizer_files {
    int fd;       /* the file that was mapped, or -1 to go by the debug file alone */
    int debug_fd; /* checked against `fd`; if it is alone, that is for the caller to do */
    int alt_fd;   /* the dwz file of whichever has the DWARF; it is checked */
    /* Supplies .dwo files, as they come to be needed. Without it, or without the file, split DWARF
     * gives lines but no inlined calls. */
    split_dwarf_fn *open_split;
    void *context;
    size_t most_dwarf_bytes; /* inflated. 0 leaves DWARF unread. */
    GPtrArray *shelf;        /* as in struct dwarf_sources */
};

struct symbolizer;
/* Fails only if there is no ELF file. For lesser trouble see symbolizer_problem. */
struct symbolizer *symbolizer_new(const struct symbolizer_files *files, struct error *err);
/* For the ELF file whose code is at `offset` of another file, as elf_image_new_around. */
struct symbolizer *symbolizer_new_around(int fd, uint64_t offset, size_t most_dwarf_bytes,
                                         struct error *err);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_OWNED(symbolizer);

/* Turns an offset in the mapped file into the file's own address. A debug file does not keep the
 * offsets, so with that alone this fails: use the address that the profile stored. */
bool symbolizer_address_of(const struct symbolizer *symbolizer, uint64_t offset, uint64_t *address);
bool symbolizer_has_code_at(const struct symbolizer *symbolizer, uint64_t offset);

/* An array of struct source_frame for g_array_unref: inlined functions, innermost first, then the
 * one that holds them. Each has a name. It is empty where no name is sure. */
GArray *symbolizer_find(struct symbolizer *symbolizer, uint64_t address);
/* Where the function starts, by the mapped file's unwind data, whether or not it has a name. */
bool symbolizer_function_start(struct symbolizer *symbolizer, uint64_t address, uint64_t *start);
/* The same by any means, with where it ends, or 0 for that if it is not known. */
bool symbolizer_function_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
                                uint64_t *end);
/* The same, but never by a guess from the machine code. */
bool symbolizer_sure_bounds(struct symbolizer *symbolizer, uint64_t address, uint64_t *start,
                            uint64_t *end);
/* The name of the function or stub that a call to this address would enter, for g_free; or NULL. */
char *symbolizer_callee(struct symbolizer *symbolizer, uint64_t address);
/* Shows every symbol of its files, some more than once. A name lasts only for the call. */
void symbolizer_visit(const struct symbolizer *symbolizer, symbol_visit_fn *visit, void *context);
bool symbolizer_is_go(const struct symbolizer *symbolizer, uint64_t address);

/* As dwarf_index_find_inlinings. */
GArray *symbolizer_find_inlinings(struct symbolizer *symbolizer, const char *name,
                                  uint64_t deadline_ns);

/* The mapped file, or NULL if there is none that may be read. */
const struct elf_image *symbolizer_image(const struct symbolizer *symbolizer);

/* For when the mapped file has been overwritten: goes on with only what has been read already. */
void symbolizer_stop_reading(struct symbolizer *symbolizer);

/* Why names or lines may be missing, or NULL: the first trouble met so far, such as "its debug
 * file was refused: ...". Foreign text may be part of it. */
const char *symbolizer_problem(const struct symbolizer *symbolizer);
/* How much DWARF it holds in memory. */
size_t symbolizer_dwarf_bytes(const struct symbolizer *symbolizer);
