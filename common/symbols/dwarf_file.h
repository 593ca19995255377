/* dwarf_file.h: one file's DWARF, as libdw is allowed to see it: a private, inflated copy of just
 * the sections that names and lines need. The copy has no link to a dwz file, so libdw has no path
 * to open. It would still open a skeleton unit's .dwo if asked for its "subdie": never ask. */
#pragma once

#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "symbols/section_table.h"

enum dwarf_part {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_N_PARTS,
};

struct dwarf_file;
/* The table is not needed afterwards. `split` takes the sections of a .dwo file. The error's kind
 * is ERROR_NOT_FOUND where there is no DWARF, and ERROR_LIMIT where it exceeds `most_bytes`. */
struct dwarf_file *dwarf_file_new(const struct section_table *table, bool split, size_t most_bytes,
                                  struct error *err);
void dwarf_file_free(struct dwarf_file *file);
DEFINE_OWNED(dwarf_file);

/* Whether dwarf_file_new would make the same of this table, byte for byte. Either may be NULL. */
bool dwarf_file_matches(const struct dwarf_file *file, const struct section_table *table);

Dwarf *dwarf_file_handle(const struct dwarf_file *file);
size_t dwarf_file_size(const struct dwarf_file *file);
/* A section from `offset` on; overrun if that is outside it. */
struct cursor dwarf_file_read(const struct dwarf_file *file, enum dwarf_part part, uint64_t offset);
