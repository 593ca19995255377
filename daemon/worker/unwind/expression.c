#include "worker/unwind/expression.h"

#include <dwarf.h>

/* Like a cursor's, a failure sticks and later values are zero. */
struct machine {
    uint64_t stack[16];
    size_t depth;
    enum evaluation outcome;
};

static void fail(struct machine *m, enum evaluation outcome)
{
    if (m->outcome == EVALUATED)
        m->outcome = outcome;
}

static void push(struct machine *m, uint64_t value)
{
    if (m->depth < COUNT_OF(m->stack))
        m->stack[m->depth++] = value;
    else
        fail(m, EVALUATION_IMPOSSIBLE);
}

static uint64_t pop(struct machine *m)
{
    if (m->depth)
        return m->stack[--m->depth];
    fail(m, EVALUATION_IMPOSSIBLE);
    return 0;
}

static void push_register(struct machine *m, const struct registers *registers, uint64_t number,
                          uint64_t offset)
{
    uint64_t value = 0;
    if (!registers_get(registers, number, &value))
        fail(m, EVALUATION_IMPOSSIBLE);
    push(m, value + offset);
}

static uint64_t combine(struct machine *m, uint8_t atom, uint64_t a, uint64_t b)
{
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    default: /* branches among them, so that no expression can loop */
        fail(m, EVALUATION_IMPOSSIBLE);
        return 0;
    }
}

static void step(struct machine *m, const Dwarf_Op *op, const struct expression_scope *scope)
{
    uint64_t top = 0;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(m, (uint64_t)op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts: /* libdw has widened them */
        push(m, op->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(m, scope->registers, (uint64_t)op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_bregx:
        push_register(m, scope->registers, op->number, op->number2);
        break;
    case DW_OP_call_frame_cfa:
        push(m, scope->cfa);
        break;
    case DW_OP_plus_uconst:
        push(m, pop(m) + op->number);
        break;
    case DW_OP_deref:
        if (!stack_memory_read(scope->memory, pop(m), &top))
            fail(m, EVALUATION_LACKS_MEMORY);
        push(m, top);
        break;
    case DW_OP_dup:
        top = pop(m);
        push(m, top);
        push(m, top);
        break;
    case DW_OP_drop:
        pop(m);
        break;
    default:
        top = pop(m);
        push(m, combine(m, op->atom, pop(m), top));
    }
}

enum evaluation expression_evaluate(const Dwarf_Op *ops, size_t n_ops,
                                    const struct expression_scope *scope, uint64_t *result)
{
    struct machine m = {.outcome = EVALUATED};
    for (size_t i = 0; i < n_ops && m.outcome == EVALUATED; i++)
        step(&m, &ops[i], scope);
    *result = pop(&m);
    return m.outcome;
}
