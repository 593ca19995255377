/* dwarf_index.h: a file's compilation units, by address. Each is read when first asked about. */
#pragma once

#include "symbols/dwarf_file.h"

/* Opens a file that may hold the split DWARF of one unit, which the unit calls `name` and which was
 * compiled in `folder` (or NULL). Both are the file's own word. It is called with `attempt` 0, 1
 * and so on, until a file proves to be the right one or it gives -1. Descriptors are taken over. */
typedef int split_dwarf_fn(void *context, const char *name, const char *folder, unsigned attempt);

struct dwarf_sources {
    const struct section_table *main;
    const struct section_table *alt; /* or NULL */
    split_dwarf_fn *open_split;      /* or NULL */
    void *context;
    size_t most_bytes; /* for all the files together */
    /* If not NULL, the indexes that are open, which join and leave it by themselves. One of the
     * very same bytes is shared, and then costs no room. It must outlive them. Not with
     * `open_split`. */
    GPtrArray *shelf;
};

struct dwarf_index;
/* The tables are not needed afterwards. Errors are those of dwarf_file_new. */
struct dwarf_index *dwarf_index_new(const struct dwarf_sources *sources, struct error *err);
void dwarf_index_free(struct dwarf_index *index);
DEFINE_OWNED(dwarf_index);

/* Appends struct source_frame as dwarf_unit_find does, or nothing if no unit has the address. */
void dwarf_index_find(struct dwarf_index *index, uint64_t address, GArray *frames);
/* An array of uint64_t: where copies of the function of this bare name start inside others, as far
 * as the time allows. Split units are not searched. */
GArray *dwarf_index_find_inlinings(struct dwarf_index *index, const char *name,
                                   uint64_t deadline_ns);

/* Whether anything read so far was malformed. */
bool dwarf_index_is_damaged(const struct dwarf_index *index);
/* Its part, if it is shared. */
size_t dwarf_index_size(const struct dwarf_index *index);
