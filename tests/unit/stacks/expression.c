#include "unit.h"

#include "worker/unwind/expression.h"

#include <dwarf.h>

#define OP(name, operand) ((Dwarf_Op){.atom = DW_OP_##name, .number = (uint64_t)(operand)})

enum {
    SP = 0x7000,
    CFA = 0x9000,
};

static enum evaluation evaluate(const Dwarf_Op *ops, size_t n_ops, uint64_t pc, uint64_t *result)
{
    static const uint64_t words[] = {0x111, 0x222};
    struct registers registers = {0};
    registers_set(&registers, REGISTER_SP, SP);
    registers_set(&registers, REGISTER_PC, pc);
    struct stack_range stack = {SP, (const uint8_t *)words, sizeof words};
    struct expression_scope scope = {&registers, &(struct stack_memory){&stack, 1, 8}, CFA};
    return expression_evaluate(ops, n_ops, &scope, result);
}

static uint64_t value_of(const Dwarf_Op *ops, size_t n_ops, uint64_t pc)
{
    uint64_t result;
    assert_int_equal(evaluate(ops, n_ops, pc, &result), EVALUATED);
    return result;
}

#define OPS(...) (Dwarf_Op[]){__VA_ARGS__}, COUNT_OF(((Dwarf_Op[]){__VA_ARGS__}))
#define VALUE(...) value_of(OPS(__VA_ARGS__), 0)
#define OUTCOME(...) evaluate(OPS(__VA_ARGS__), 0, &(uint64_t){0})

TEST(plt_stub_has_a_larger_frame_after_its_push)
{
    const Dwarf_Op plt[] = {OP(breg7, 8), OP(breg16, 0), OP(lit15, 0), OP(and, 0), OP(lit11, 0),
                            OP(ge, 0),    OP(lit3, 0),   OP(shl, 0),   OP(plus, 0)};
    assert_int_equal(value_of(plt, COUNT_OF(plt), 0x102a), SP + 8);
    assert_int_equal(value_of(plt, COUNT_OF(plt), 0x102b), SP + 16);
}

TEST(operands_are_taken_in_order_and_compared_with_their_signs)
{
    assert_int_equal(VALUE(OP(call_frame_cfa, 0), OP(lit8, 0), OP(minus, 0)), CFA - 8);
    assert_int_equal(VALUE(OP(const1s, -1), OP(lit0, 0), OP(lt, 0)), 1);
    assert_int_equal(VALUE(OP(lit1, 0), OP(const1u, 64), OP(shl, 0)), 0);
}

TEST(only_words_wholly_in_the_copy_can_be_read)
{
    assert_int_equal(VALUE(OP(breg7, 8), OP(deref, 0)), 0x222);
    assert_int_equal(OUTCOME(OP(breg7, 9), OP(deref, 0)), EVALUATION_LACKS_MEMORY);
    assert_int_equal(OUTCOME(OP(breg7, -1), OP(deref, 0)), EVALUATION_LACKS_MEMORY);
}

TEST(unknown_register_gives_no_value)
{
    assert_int_equal(OUTCOME(OP(breg6, 0)), EVALUATION_IMPOSSIBLE);
    assert_int_equal(OUTCOME(OP(bregx, 1000)), EVALUATION_IMPOSSIBLE);
}

TEST(branch_is_refused_so_that_nothing_loops)
{
    assert_int_equal(OUTCOME(OP(lit1, 0), OP(lit1, 0), OP(skip, -3)), EVALUATION_IMPOSSIBLE);
}

TEST(stack_neither_underflows_nor_overflows)
{
    assert_int_equal(OUTCOME(OP(lit1, 0), OP(plus, 0)), EVALUATION_IMPOSSIBLE);
    Dwarf_Op pushes[1000];
    for (size_t i = 0; i < COUNT_OF(pushes); i++)
        pushes[i] = OP(lit1, 0);
    assert_int_equal(evaluate(pushes, COUNT_OF(pushes), 0, &(uint64_t){0}), EVALUATION_IMPOSSIBLE);
}
