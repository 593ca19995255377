/* go_rule.h: the unwind rule for a place in Go code, from the size of its frame and from what some
 * of the runtime's functions are known to do. */
#pragma once

#include "object/frame_finder.h"
#include "object/go_table.h"

/* A new rule. With `is_return`, the address is one byte before a return address. */
struct unwind_rule *go_rule_new(const struct go_place *place, struct machine_code *code,
                                struct frame_finder *finder, uint64_t address, bool is_return);
