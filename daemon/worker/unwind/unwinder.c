#include "worker/unwind/unwinder.h"

#include "worker/unwind/expression.h"

enum {
    WORD = sizeof(uint64_t),
    RED_ZONE_BYTES = 128,
};

static enum evaluation follow(const struct unwind_recipe *recipe,
                              const struct expression_scope *scope, uint64_t *value)
{
    if (recipe->kind == RECIPE_REGISTER) {
        if (!registers_get(scope->registers, recipe->from, value))
            return EVALUATION_IMPOSSIBLE;
        *value += recipe->offset;
        return EVALUATED;
    }
    *value = scope->cfa + recipe->offset;
    if (recipe->kind != RECIPE_AT_CFA) {
        enum evaluation outcome = expression_evaluate(recipe->ops, recipe->n_ops, scope, value);
        if (outcome != EVALUATED || recipe->kind == RECIPE_EXPRESSION)
            return outcome;
    }
    uint64_t slot = *value;
    if (stack_memory_read(scope->memory, slot, value))
        return EVALUATED;
    /* In an epilogue, rules still point at slots that have been popped back into their registers.
     */
    bool popped = scope->registers->value[REGISTER_SP] - slot - 1 < RED_ZONE_BYTES;
    return popped && recipe->into != REGISTER_PC &&
                   registers_get(scope->registers, recipe->into, value)
               ? EVALUATED
               : EVALUATION_LACKS_MEMORY;
}

static enum evaluation step_by_rule(const struct unwind_rule *rule, struct registers *registers,
                                    const struct stack_memory *memory)
{
    struct expression_scope scope = {.registers = registers, .memory = memory};
    uint64_t cfa;
    enum evaluation outcome = follow(&rule->cfa, &scope, &cfa);
    if (outcome != EVALUATED)
        return outcome;
    scope.cfa = cfa;

    struct registers caller = *registers;
    caller.known &= REGISTERS_PRESERVED;
    registers_set(&caller, REGISTER_SP, cfa);
    outcome = EVALUATION_IMPOSSIBLE; /* unless a recipe gives the PC */
    for (size_t i = 0; i < rule->n_saved; i++) {
        const struct unwind_recipe *recipe = &rule->saved[i];
        uint64_t value;
        enum evaluation result = follow(recipe, &scope, &value);
        if (result == EVALUATED)
            registers_set(&caller, recipe->into, value);
        else
            caller.known &= ~(1U << recipe->into);
        if (recipe->into == REGISTER_PC)
            outcome = result;
    }
    *registers = caller;
    return outcome;
}

static bool step_by_frame_pointer(struct registers *registers, const struct stack_memory *memory)
{
    uint64_t fp;
    uint64_t saved_fp;
    uint64_t return_address;
    if (!registers_get(registers, REGISTER_FP, &fp) || fp % WORD ||
        fp < registers->value[REGISTER_SP] || !stack_memory_read(memory, fp, &saved_fp) ||
        !stack_memory_read(memory, fp + WORD, &return_address) || !return_address)
        return false;
    registers->known = 0;
    registers_set(registers, REGISTER_FP, saved_fp);
    registers_set(registers, REGISTER_SP, fp + 2 * (uint64_t)WORD);
    registers_set(registers, REGISTER_PC, return_address);
    return true;
}

/* A return address may lie in the next function, so callers are looked up one byte earlier. */
static struct unwind_code find_code(const struct unwinder *unwinder, uint64_t pc, bool is_exact)
{
    struct unwind_code code = unwinder->find(unwinder->context, pc - !is_exact);
    /* Nothing called a signal trampoline: its address is its first instruction. */
    if (!is_exact && code.rule && code.rule->signal_frame)
        code.frame = unwinder->find(unwinder->context, pc).frame;
    return code;
}

Pcd__Walk unwinder_walk(struct unwinder *unwinder, struct registers registers,
                        const struct stack_memory *memory)
{
    Pcd__Walk complete = PCD__WALK__WALK_COMPLETE;
    bool is_exact = true;
    bool came_by_frame_pointer = false;
    for (unwinder->n_frames = 0; unwinder->n_frames < unwinder->max_frames;) {
        uint64_t sp = registers.value[REGISTER_SP];
        struct unwind_code code = find_code(unwinder, registers.value[REGISTER_PC], is_exact);
        if (!code.frame)
            return came_by_frame_pointer ? PCD__WALK__WALK_CUT_NO_RULE
                                         : PCD__WALK__WALK_CUT_UNMAPPED;
        unwinder->frames[unwinder->n_frames++] = code.frame;

        if (!code.rule) {
            /* The ABI marks the outermost frame of a chain with a zero frame pointer. */
            if (came_by_frame_pointer && !registers.value[REGISTER_FP])
                return complete;
            if (code.has_unread_rules || !step_by_frame_pointer(&registers, memory))
                return PCD__WALK__WALK_CUT_NO_RULE;
            complete = PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS;
            came_by_frame_pointer = true;
            is_exact = false;
            continue;
        }

        if (code.rule->outermost || (code.rule->after_clone && !registers.value[REGISTER_RESULT]))
            return complete;
        enum evaluation outcome = step_by_rule(code.rule, &registers, memory);
        if (outcome == EVALUATION_LACKS_MEMORY)
            return PCD__WALK__WALK_CUT_COPY_ENDED;
        /* Only a signal can switch stacks, and only a leaf, such as vfork, can do without one. */
        bool advanced = code.rule->signal_frame || registers.value[REGISTER_SP] > sp ||
                        (is_exact && registers.value[REGISTER_SP] == sp);
        if (outcome != EVALUATED || !advanced)
            return PCD__WALK__WALK_CUT_NO_RULE;
        came_by_frame_pointer = false;
        is_exact = code.rule->signal_frame;
    }
    return PCD__WALK__WALK_CUT_COPY_ENDED;
}
