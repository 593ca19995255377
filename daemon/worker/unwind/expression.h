/* expression.h: evaluates the DWARF expressions of unwind rules, as for PLT stubs, signal frames
 * and realigned stacks. */
#pragma once

#include "object/unwind_rule.h"
#include "worker/unwind/stack_memory.h"

enum evaluation {
    EVALUATED,
    EVALUATION_LACKS_MEMORY,
    EVALUATION_IMPOSSIBLE,
};

struct expression_scope {
    const struct registers *registers;
    const struct stack_memory *memory;
    uint64_t cfa;
};

enum evaluation expression_evaluate(const Dwarf_Op *ops, size_t n_ops,
                                    const struct expression_scope *scope, uint64_t *result);
