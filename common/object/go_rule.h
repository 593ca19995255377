/* go_rule.h: the unwind rule for a place in Go code, from the size of its frame and from what some
 * of the runtime's functions are known to do. */
#pragma once

#include "object/frame_finder.h"
#include "object/go_table.h"

/* A new rule. With `is_return`, the address is one byte before a return address. */
struct unwind_rule *go_rule_new(const struct go_place *place, struct machine_code *code,
                                struct frame_finder *finder, uint64_t address, bool is_return);

/* The call of a switch of stacks that keeps no frame, and so hides its caller. */
struct go_hidden_call {
    uint64_t address; /* 0 if it cannot be proved */
    bool is_exact;    /* else only the function is known, since it makes several such calls */
};

/* Both addresses are one byte before a return address: in the hidden function's caller, and in the
 * switch. The proof is that the first follows a direct call of a function that calls the switch. */
struct go_hidden_call go_rule_find_hidden(const struct go_table *table, struct machine_code *code,
                                          uint64_t in_caller, uint64_t in_switch);
