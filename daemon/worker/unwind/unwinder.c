#include "worker/unwind/unwinder.h"

#include "worker/unwind/expression.h"

enum {
    RED_ZONE_BYTES = 128,
};

/* A walk, as it stands in one frame. */
struct position {
    struct registers registers;
    struct unwind_code code;
    bool is_exact;
    bool came_by_frame_pointer;
};

struct walk {
    struct unwinder *unwinder;
    const struct architecture *architecture;
    const struct stack_memory *memory;
    uint64_t first_fp;
    Pcd__Walk complete; /* what reaching the outermost frame would mean by now */
};

static enum evaluation locate(const struct unwind_recipe *recipe,
                              const struct expression_scope *scope, uint64_t *value)
{
    switch (recipe->kind) {
    case RECIPE_AT_CFA:
    case RECIPE_FRAME_RECORD:
        *value = scope->cfa + recipe->offset;
        return EVALUATED;
    case RECIPE_REGISTER:
    case RECIPE_AT_REGISTER:
        if (!registers_get(scope->registers, recipe->from, value))
            return EVALUATION_IMPOSSIBLE;
        *value += recipe->offset;
        return EVALUATED;
    case RECIPE_EXPRESSION:
    case RECIPE_AT_EXPRESSION:
        return expression_evaluate(recipe->ops, recipe->n_ops, scope, value);
    default:
        return EVALUATION_IMPOSSIBLE;
    }
}

static enum evaluation follow(const struct walk *walk, const struct unwind_recipe *recipe,
                              const struct expression_scope *scope, uint64_t *value)
{
    enum evaluation outcome = locate(recipe, scope, value);
    if (outcome != EVALUATED)
        return outcome;
    uint64_t slot = *value = architecture_word(walk->architecture, *value);
    if (recipe->kind == RECIPE_REGISTER || recipe->kind == RECIPE_EXPRESSION)
        return EVALUATED;
    bool is_held =
        recipe->into != REGISTER_PC && registers_get(scope->registers, recipe->into, value);
    /* Around a call of its block copy, Go points it just below the stack pointer. */
    uint64_t lowest = scope->registers->value[REGISTER_SP] - RED_ZONE_BYTES;
    if (recipe->kind == RECIPE_FRAME_RECORD && is_held && (*value < lowest || *value > slot))
        return EVALUATED;
    if (stack_memory_read(scope->memory, slot, value))
        return EVALUATED;
    /* In an epilogue, rules still point at slots that were popped back into their registers. */
    bool popped = scope->registers->value[REGISTER_SP] - slot - 1 < RED_ZONE_BYTES;
    if (!popped)
        return EVALUATION_LACKS_MEMORY;
    return is_held ? EVALUATED : EVALUATION_IMPOSSIBLE;
}

static enum evaluation step_by_rule(const struct walk *walk, const struct position *here,
                                    struct position *caller)
{
    const struct unwind_rule *rule = here->code.rule;
    struct expression_scope scope = {.registers = &here->registers, .memory = walk->memory};
    uint64_t cfa = 0;
    enum evaluation outcome = follow(walk, &rule->cfa, &scope, &cfa);
    if (outcome != EVALUATED)
        return outcome;
    scope.cfa = cfa;

    struct registers *registers = &caller->registers;
    *registers = here->registers;
    /* A rule names a scratch register across a call only if it knows that the callee spares it. */
    registers->known &= ~(REGISTER_BIT(REGISTER_LINK) | REGISTER_BIT(REGISTER_PC));
    registers_set(registers, REGISTER_SP, cfa);
    outcome = EVALUATION_IMPOSSIBLE; /* unless a recipe gives the PC */
    for (size_t i = 0; i < rule->n_saved; i++) {
        const struct unwind_recipe *recipe = &rule->saved[i];
        uint64_t value = 0;
        /* Nearly every recipe is of this kind. */
        bool is_read = recipe->kind == RECIPE_AT_CFA &&
                       stack_memory_read(walk->memory, cfa + recipe->offset, &value);
        enum evaluation result = is_read ? EVALUATED : follow(walk, recipe, &scope, &value);
        if (result == EVALUATED)
            registers_set(registers, recipe->into, value);
        else
            registers->known &= ~REGISTER_BIT(recipe->into);
        if (recipe->into == REGISTER_PC)
            outcome = result;
    }
    caller->is_exact = rule->interrupts;
    caller->came_by_frame_pointer = false;

    /* Only a signal or Go's runtime can switch stacks, and only a leaf can do without one. */
    uint64_t sp = here->registers.value[REGISTER_SP];
    bool advanced = rule->signal_frame || rule->switches || rule->has_moved ||
                    registers->value[REGISTER_SP] > sp ||
                    (here->is_exact && registers->value[REGISTER_SP] == sp);
    return outcome == EVALUATED && !advanced ? EVALUATION_IMPOSSIBLE : outcome;
}

static bool step_by_frame_pointer(const struct walk *walk, const struct position *here,
                                  struct position *caller)
{
    uint64_t word = walk->architecture->word_bytes;
    uint64_t fp;
    uint64_t saved_fp;
    uint64_t return_address;
    if (here->code.has_unread_rules || !registers_get(&here->registers, REGISTER_FP, &fp) ||
        fp % word || fp < here->registers.value[REGISTER_SP] ||
        !stack_memory_read(walk->memory, fp, &saved_fp) ||
        !stack_memory_read(walk->memory, fp + word, &return_address) || !return_address)
        return false;
    *caller = (struct position){.came_by_frame_pointer = true};
    registers_set(&caller->registers, REGISTER_FP, saved_fp);
    registers_set(&caller->registers, REGISTER_SP, fp + 2 * word);
    registers_set(&caller->registers, REGISTER_PC, return_address);
    /* A frame record on arm64 may lie anywhere in its frame, so this is only a lower bound. */
    if (walk->architecture->has_link_register)
        caller->registers.known &= ~REGISTER_BIT(REGISTER_SP);
    return true;
}

/* A return address may lie in the next function, so callers are looked up one byte earlier. */
static struct unwind_code find_code(const struct walk *walk, uint64_t pointer, enum arrival arrival)
{
    const struct unwinder *unwinder = walk->unwinder;
    uint64_t pc = architecture_code_address(walk->architecture, pointer);
    bool is_return = arrival >= ARRIVAL_RETURN;
    struct unwind_code code = unwinder->find(unwinder->context, pc - is_return, arrival);
    /* Nothing called a signal trampoline: its address is its first instruction. */
    if (is_return && code.rule && code.rule->signal_frame)
        code.frame = unwinder->find(unwinder->context, pc, ARRIVAL_EXACT).frame;
    return code;
}

static bool arrive(const struct walk *walk, struct position *position, bool is_doubted)
{
    enum arrival arrival = is_doubted ? ARRIVAL_DOUBTED : ARRIVAL_RETURN;
    position->code = find_code(walk, position->registers.value[REGISTER_PC],
                               position->is_exact ? ARRIVAL_EXACT : arrival);
    return position->code.frame;
}

static bool add_frame(struct unwinder *unwinder, void *frame)
{
    if (unwinder->n_frames == unwinder->max_frames)
        return false;
    if (unwinder->sps)
        unwinder->sps[unwinder->n_frames] = unwinder->last_sp;
    unwinder->frames[unwinder->n_frames++] = frame;
    return true;
}

/* `caller` is the next frame that could be found after the last one, whose rule skips. */
static void fill_gap(struct walk *walk, const struct unwind_rule *rule, void *caller)
{
    const struct unwinder *unwinder = walk->unwinder;
    bool is_exact = false;
    void *hidden =
        rule->switches && unwinder->find_hidden
            ? unwinder->find_hidden(unwinder->frames[unwinder->n_frames - 1], caller, &is_exact)
            : NULL;
    if (!hidden || !add_frame(walk->unwinder, hidden) || !is_exact)
        walk->complete = PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS;
}

/* Where in the kernel's chain the caller of this frame is, or 0. */
static size_t place_in_chain(const struct walk *walk, const struct position *here)
{
    const struct unwind_rule *rule = here->code.rule;
    const struct pointer_chain *chain = &walk->unwinder->chain;
    uint64_t fp = 0;
    uint64_t base;
    bool has_fp = registers_get(&here->registers, REGISTER_FP, &fp);
    bool is_set_up = rule->framed && registers_get(&here->registers, rule->cfa.from, &base) &&
                     fp + 2 * (uint64_t)walk->architecture->word_bytes == base + rule->cfa.offset;
    size_t place = has_fp && (is_set_up || rule->switches)
                       ? pointer_chain_meet(chain, walk->memory, walk->first_fp, fp)
                       : 0;
    /* Some frame records lie below the stack pointer, out of the copy. But a thread is in only one
     * switch of stacks at a time, so its address marks the place. */
    if (!place && rule->switches)
        place = pointer_chain_after(chain, here->registers.value[REGISTER_PC]);
    return place;
}

/* Goes on beyond the copy, for as long as each frame's own rule vouches for its frame pointer. */
static Pcd__Walk follow_chain(struct walk *walk, const struct position *here)
{
    const struct pointer_chain *chain = &walk->unwinder->chain;
    const struct unwind_rule *last = here->code.rule;
    bool is_exact = last->interrupts;
    for (size_t i = place_in_chain(walk, here); i && i < chain->length; i++) {
        struct unwind_code code =
            find_code(walk, pointer_chain_at(chain, i), is_exact ? ARRIVAL_EXACT : ARRIVAL_DOUBTED);
        if (code.frame && last->skips)
            fill_gap(walk, last, code.frame);
        if (!code.frame || !add_frame(walk->unwinder, code.frame) || !code.rule)
            break;
        if (code.rule->outermost)
            return walk->complete;
        if (is_exact || !(code.rule->framed || code.rule->switches))
            break;
        last = code.rule;
        is_exact = last->interrupts;
    }
    return PCD__WALK__WALK_CUT_COPY_ENDED;
}

/* Some runtimes, such as musl's on arm64, start with a zero return address and frame pointer. On
 * x86, a rule that was only inferred could have read any two zeros. */
static bool returns_nowhere(const struct walk *walk, const struct unwind_rule *rule,
                            const struct position *caller)
{
    uint64_t pc = caller->registers.value[REGISTER_PC];
    uint64_t fp;
    return !rule->interrupts && (!rule->inferred || walk->architecture->has_link_register) &&
           !architecture_code_address(walk->architecture, pc) &&
           registers_get(&caller->registers, REGISTER_FP, &fp) && !fp;
}

/* The tables of hand-written code sometimes leave out a push. */
static bool step_by_second_opinion(const struct walk *walk, const struct position *here,
                                   struct position *caller)
{
    struct position again = *here;
    again.code = find_code(walk, here->registers.value[REGISTER_PC], ARRIVAL_AGAIN);
    return again.code.rule && again.code.rule->inferred &&
           step_by_rule(walk, &again, caller) == EVALUATED && arrive(walk, caller, true);
}

/* The rule of the byte before a planted return address may be that of another function. */
static bool stands_under_coroutine(const struct walk *walk, const struct position *here)
{
    const struct unwind_rule *rule =
        find_code(walk, here->registers.value[REGISTER_PC], ARRIVAL_AGAIN).rule;
    return rule && rule->outermost && rule->signal_frame;
}

/* Each of these moves to the caller, or says in `end` why the walk stops here. */
static bool step_without_rule(struct walk *walk, const struct position *here,
                              struct position *caller, Pcd__Walk *end)
{
    /* The ABI marks the outermost frame of a chain with a zero frame pointer. */
    bool is_outermost = here->came_by_frame_pointer && !here->registers.value[REGISTER_FP];
    walk->complete = PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS;
    *end = is_outermost && !here->code.rule ? walk->complete : PCD__WALK__WALK_CUT_NO_RULE;
    return step_by_frame_pointer(walk, here, caller) && arrive(walk, caller, true);
}

static bool step(struct walk *walk, const struct position *here, struct position *caller,
                 Pcd__Walk *end)
{
    const struct unwind_rule *rule = here->code.rule;
    if (!rule)
        return step_without_rule(walk, here, caller, end);
    *end = walk->complete;
    if (rule->outermost || (rule->after_clone && !here->registers.value[REGISTER_RESULT]))
        return false;

    enum evaluation outcome = step_by_rule(walk, here, caller);
    if (outcome == EVALUATED && arrive(walk, caller, rule->inferred || rule->switches)) {
        if (rule->skips)
            fill_gap(walk, rule, caller->code.frame);
        return true;
    }
    if (outcome == EVALUATION_LACKS_MEMORY || rule->switches) {
        *end = follow_chain(walk, here);
        return false;
    }
    if (rule->skips)
        walk->complete = PCD__WALK__WALK_COMPLETE_BY_FRAME_POINTERS;
    bool is_first = outcome == EVALUATED && returns_nowhere(walk, rule, caller);
    if (here->is_exact && !rule->inferred && step_by_second_opinion(walk, here, caller))
        return true;
    if (is_first || (!here->is_exact && stands_under_coroutine(walk, here)))
        return false;
    if (rule->inferred || !(here->registers.known & REGISTER_BIT(REGISTER_SP)))
        return step_without_rule(walk, here, caller, end);
    *end = outcome == EVALUATED ? PCD__WALK__WALK_CUT_UNMAPPED : PCD__WALK__WALK_CUT_NO_RULE;
    return false;
}

void guided_step_add(struct guided_step *step, void *frame)
{
    step->is_told = true;
    add_frame(step->unwinder, frame);
}

/* This one adds the frames too, since one native frame may hold several of a runtime's, or none. */
static bool step_by_guide(struct walk *walk, const struct position *here, struct position *caller,
                          Pcd__Walk *end)
{
    struct unwinder *unwinder = walk->unwinder;
    struct guided_step step = {unwinder, walk->memory, &here->registers, here->code.frame,
                               .is_exact = here->is_exact};
    enum guidance guidance = unwinder->guide(unwinder->context, &step);
    if (!step.is_told)
        add_frame(unwinder, here->code.frame);
    *end = PCD__WALK__WALK_CUT_COPY_ENDED;
    if (unwinder->n_frames == unwinder->max_frames)
        return false;
    if (guidance == GUIDANCE_NONE)
        return step_without_rule(walk, here, caller, end);

    *caller = (struct position){.registers = step.caller};
    uint64_t sp = here->registers.value[REGISTER_SP];
    if (guidance == GUIDANCE_CALLER && step.caller.value[REGISTER_SP] + here->is_exact > sp &&
        arrive(walk, caller, true))
        return true;
    if (guidance != GUIDANCE_BEYOND_COPY)
        *end = PCD__WALK__WALK_CUT_NO_RULE;
    if (!unwinder->n_frames)
        add_frame(unwinder, here->code.frame);
    return false;
}

Pcd__Walk unwinder_walk(struct unwinder *unwinder, const struct registers *registers,
                        const struct stack_memory *memory)
{
    struct walk walk = {.unwinder = unwinder,
                        .architecture = unwinder->architecture,
                        .memory = memory,
                        .first_fp = registers->value[REGISTER_FP],
                        .complete = PCD__WALK__WALK_COMPLETE};
    struct position positions[2] = {{.registers = *registers, .is_exact = true}};
    unwinder->n_frames = 0;
    if (!arrive(&walk, &positions[0], false))
        return PCD__WALK__WALK_CUT_UNMAPPED;
    for (size_t i = 0;; i = !i) {
        const struct position *here = &positions[i];
        Pcd__Walk end = PCD__WALK__WALK_CUT_COPY_ENDED;
        unwinder->last_sp = here->registers.value[REGISTER_SP];
        if (here->code.is_guided ? !step_by_guide(&walk, here, &positions[!i], &end)
                                 : !add_frame(unwinder, here->code.frame) ||
                                       !step(&walk, here, &positions[!i], &end))
            return end;
    }
}
