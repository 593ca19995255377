/* frame_finder.h: works out the rule for code that has no unwind data, such as musl's, by following
 * its instructions: on to a return, or else from the start of its function. It needs no symbols. */
#pragma once

#include "object/machine_code.h"
#include "object/unwind_rule.h"

struct frame_finder;
/* Borrows the code. */
struct frame_finder *frame_finder_new(struct machine_code *code);
void frame_finder_free(struct frame_finder *finder);
DEFINE_OWNED(frame_finder);

/* Each gives a new rule, or NULL. With `is_return`, the address is one byte before a return
 * address. The first looks only ahead, and so holds even where the function has switched stacks. */
struct unwind_rule *frame_finder_look_ahead(struct frame_finder *finder, uint64_t address,
                                            bool is_return);
struct unwind_rule *frame_finder_find(struct frame_finder *finder, uint64_t address,
                                      bool is_return);
/* The nearest place before this address that acts as a function's entry, and leads to it. */
bool frame_finder_function_start(struct frame_finder *finder, uint64_t address, uint64_t *start);
