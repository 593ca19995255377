/* dwarf_unit.h: the functions, inlined calls and lines of one compilation unit. */
#pragma once

#include "symbols/split_unit.h"

struct dwarf_unit;
/* Lists the unit's functions, and no more. `split` is taken over, and may be NULL. Code that is
 * said to start below `code_start` was discarded by the linker. */
struct dwarf_unit *dwarf_unit_new(Dwarf_Die root, struct split_unit *split, uint64_t code_start);
void dwarf_unit_free(struct dwarf_unit *unit);

/* Appends struct source_frame, innermost first: always the outermost, and any inlined calls. A
 * frame whose name is not to be had has NULL for it. Yields false if the unit is damaged. */
bool dwarf_unit_find(struct dwarf_unit *unit, uint64_t address, GArray *frames);

/* Adds the code of an entry that is not split to a span index. */
void dwarf_unit_add_spans(Dwarf_Die *die, GArray *spans, uint64_t value);
