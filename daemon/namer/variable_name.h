/* variable_name.h: names an address of data, such as a lock's. */
#pragma once

#include "symbols/symbolizer.h"

/* As symbolizer_find, with at most one frame: "NAME" or "NAME+0xOFFSET". `symbolizer` may be NULL.
 */
GArray *variable_name_find(const struct symbolizer *symbolizer, uint64_t address);
