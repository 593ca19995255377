/* split_unit.h: the half of a unit that -gsplit-dwarf leaves in a .dwo file. Its addresses are in
 * the program. libdw joins the halves only if it opens the .dwo itself, by a path that the program
 * chose, so they are joined here. */
#pragma once

#include "symbols/dwarf_file.h"

struct split_unit;
/* Borrows `program`, in which `skeleton` is the unit's other half. The descriptor is not needed
 * afterwards. Fails if it holds another unit, or another build of this one. */
struct split_unit *split_unit_new(const struct dwarf_file *program, Dwarf_Die *skeleton, int dwo_fd,
                                  size_t most_bytes, struct error *err);
void split_unit_free(struct split_unit *unit);
DEFINE_OWNED(split_unit);

Dwarf_Die split_unit_root(const struct split_unit *unit);
size_t split_unit_size(const struct split_unit *unit);
/* Adds the code of one of its entries to a span index. */
void split_unit_add_spans(const struct split_unit *unit, Dwarf_Die *die, GArray *spans,
                          uint64_t value);
