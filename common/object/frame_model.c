#include "object/frame_model.h"

enum {
    /* Stands for the stack pointer after it was first moved by an unknown amount. */
    MOVED_STACK = REGISTER_COUNT,
};

static const struct symbolic unknown;

static struct symbolic original(unsigned number)
{
    return (struct symbolic){.kind = SYMBOLIC_SUM, .base = (uint8_t)number};
}

static bool same(struct symbolic a, struct symbolic b)
{
    return a.kind == b.kind && a.base == b.base && a.added == b.added && a.offset == b.offset;
}

static bool is_on_stack(struct symbolic value)
{
    return value.kind == SYMBOLIC_SUM && value.base == REGISTER_SP;
}

static struct symbolic plus(struct symbolic value, int64_t amount)
{
    bool overflows = value.kind == SYMBOLIC_SUM
                         ? __builtin_add_overflow(value.offset, amount, &value.offset)
                         : __builtin_add_overflow(value.added, amount, &value.added);
    return overflows || !symbolic_has_base(value) ? unknown : value;
}

void frame_model_start(struct frame_model *model, uint64_t known)
{
    model->n_slots = 0;
    model->has_moved_stack = false;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        model->registers[i] = known & REGISTER_BIT(i) ? original(i) : unknown;
}

static size_t slot_at(const struct frame_model *model, struct symbolic place)
{
    size_t i = 0;
    while (i < model->n_slots && !same(model->slots[i].place, place))
        i++;
    return i;
}

static size_t slot_that_saves(const struct frame_model *model, unsigned number)
{
    size_t i = 0;
    for (; i < model->n_slots; i++) {
        struct symbolic place = model->slots[i].place;
        if (same(model->slots[i].value, original(number)) && is_on_stack(place) && place.offset < 0)
            break;
    }
    return i;
}

static struct symbolic load(const struct frame_model *model, struct symbolic place)
{
    size_t i = slot_at(model, place);
    if (i < model->n_slots)
        return model->slots[i].value;
    if (place.kind != SYMBOLIC_SUM)
        return unknown;
    place.kind = SYMBOLIC_LOADED;
    return place;
}

static uint64_t worth_saving(const struct architecture *architecture)
{
    return architecture->preserved |
           (architecture->has_link_register ? REGISTER_BIT(REGISTER_LINK) : 0);
}

/* Stores of locals are many, and never reach a slot that a register is restored from. So only
 * those are remembered that save a register or grow the stack. */
static void store(struct frame_model *model, struct symbolic place, struct symbolic value,
                  bool matters)
{
    size_t i = slot_at(model, place);
    if (i == model->n_slots) {
        if (!matters || place.kind != SYMBOLIC_SUM ||
            (place.base != REGISTER_SP && place.base != REGISTER_FP && place.base != MOVED_STACK))
            return;
        if (i == MODEL_MAX_SLOTS) {
            model->registers[REGISTER_SP] = model->registers[REGISTER_FP] = unknown;
            return;
        }
        model->slots[model->n_slots++].place = place;
    }
    model->slots[i].value = value;
}

static void run_move(struct frame_model *model, const struct architecture *architecture,
                     const struct move *move)
{
    struct symbolic place = plus(model->registers[move->base], move->offset);
    if (move->kind == MOVE_ADDRESS) {
        model->registers[move->number] = place;
    } else if (move->kind == MOVE_CONSTANT) {
        model->registers[move->number] =
            (struct symbolic){.kind = SYMBOLIC_CONSTANT, .offset = (int32_t)move->offset};
    } else if (move->kind == MOVE_ADD) {
        struct symbolic amount = model->registers[move->base];
        model->registers[move->number] =
            amount.kind == SYMBOLIC_CONSTANT
                ? plus(model->registers[move->number], amount.offset * move->offset)
                : unknown;
    } else if (move->kind == MOVE_LOAD) {
        model->registers[move->number] = load(model, place);
    } else {
        struct symbolic value =
            move->number == NO_REGISTER ? unknown : model->registers[move->number];
        bool saves = same(value, original(value.base)) &&
                     worth_saving(architecture) & REGISTER_BIT(value.base);
        bool grows = move->base == REGISTER_SP && move->offset < 0;
        store(model, place, value, saves || grows || move->number == REGISTER_LINK);
    }
}

void frame_model_run(struct frame_model *model, const struct architecture *architecture,
                     const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->n_moves; i++)
        run_move(model, architecture, &instruction->moves[i]);
    uint64_t clobbers = instruction->flow == FLOW_CALL
                            ? ~(architecture->preserved | REGISTER_BIT(REGISTER_SP))
                            : instruction->clobbers;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (clobbers & REGISTER_BIT(i))
            model->registers[i] = unknown;
    if (clobbers & REGISTER_BIT(REGISTER_SP) && !model->has_moved_stack) {
        model->registers[REGISTER_SP] = original(MOVED_STACK);
        model->has_moved_stack = true;
    }
}

static int64_t return_address_bytes(const struct architecture *architecture)
{
    return architecture->has_link_register ? 0 : architecture->word_bytes;
}

static struct unwind_recipe recipe_of(struct symbolic value, unsigned into, struct symbolic cfa)
{
    struct unwind_recipe recipe = {
        .kind = RECIPE_LOST, .into = into, .from = value.base, .offset = (uint64_t)value.offset};
    if (value.added)
        return recipe;
    if (value.kind == SYMBOLIC_SUM) {
        recipe.kind = RECIPE_REGISTER;
    } else if (value.kind == SYMBOLIC_LOADED && cfa.kind == SYMBOLIC_SUM &&
               value.base == cfa.base) {
        recipe.kind = RECIPE_AT_CFA;
        recipe.offset -= (uint64_t)cfa.offset;
    } else if (value.kind == SYMBOLIC_LOADED) {
        recipe.kind = RECIPE_AT_REGISTER;
    }
    return recipe;
}

static struct unwind_rule *inferred_rule(unsigned base, int64_t offset)
{
    struct unwind_rule *rule = unwind_rule_new(base, (uint64_t)offset);
    rule->inferred = true;
    return rule;
}

struct unwind_rule *frame_model_rule_for_start(const struct frame_model *model,
                                               const struct architecture *architecture)
{
    struct symbolic sp = model->registers[REGISTER_SP];
    struct symbolic cfa = plus(sp, return_address_bytes(architecture));
    struct symbolic pc =
        architecture->has_link_register ? model->registers[REGISTER_LINK] : load(model, sp);
    /* Only vfork returns from below the stack pointer, to an address that it kept in a register. */
    bool has_grown = is_on_stack(sp) && sp.offset < 0;
    bool is_plain = cfa.kind == SYMBOLIC_SUM && symbolic_has_base(pc) && !(has_grown && cfa.offset);
    /* To realign the stack, gcc keeps the CFA itself in the frame. */
    bool is_realigned = cfa.kind == SYMBOLIC_LOADED && !cfa.added && sp.added &&
                        (cfa.base == REGISTER_FP || cfa.base == REGISTER_SP);
    if ((!is_plain && !is_realigned) || cfa.base == MOVED_STACK)
        return NULL;

    struct unwind_rule *rule = inferred_rule(cfa.base, cfa.offset);
    if (is_realigned) {
        rule->cfa.kind = RECIPE_AT_REGISTER;
        unwind_rule_add_slot(rule, REGISTER_PC, sp.added);
    } else {
        unwind_rule_add(rule, recipe_of(pc, REGISTER_PC, cfa));
    }
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (architecture->preserved & REGISTER_BIT(i) && !same(model->registers[i], original(i)))
            unwind_rule_add(rule, recipe_of(model->registers[i], i, cfa));
    return rule;
}

/* Says where the first value of register `number` is now. False if it is nowhere. */
static bool add_whereabouts(struct unwind_rule *rule, const struct frame_model *model,
                            unsigned number, unsigned into, int64_t cfa_offset)
{
    size_t slot = slot_that_saves(model, number);
    if (same(model->registers[number], original(number))) {
        if (into != number)
            unwind_rule_add(rule, (struct unwind_recipe){
                                      .kind = RECIPE_REGISTER, .into = into, .from = number});
    } else if (slot < model->n_slots) {
        unwind_rule_add_slot(rule, into, model->slots[slot].place.offset - cfa_offset);
    } else {
        unwind_rule_add(rule, (struct unwind_recipe){.kind = RECIPE_LOST, .into = into});
        return false;
    }
    return true;
}

struct unwind_rule *frame_model_rule_for_end(const struct frame_model *model,
                                             const struct architecture *architecture)
{
    /* With a frame pointer, another path to here may have left another stack pointer. */
    struct symbolic fp = model->registers[REGISTER_FP];
    bool is_framed = is_on_stack(fp) && same(load(model, fp), original(REGISTER_FP));
    unsigned base = is_framed ? REGISTER_FP : REGISTER_SP;
    if (!is_on_stack(model->registers[base]))
        return NULL;

    int64_t cfa_offset = return_address_bytes(architecture);
    OWNED(unwind_rule) rule = inferred_rule(base, cfa_offset - model->registers[base].offset);
    if (!architecture->has_link_register)
        unwind_rule_add_slot(rule, REGISTER_PC, -cfa_offset);
    else if (!add_whereabouts(rule, model, REGISTER_LINK, REGISTER_PC, cfa_offset))
        return NULL;
    /* No function changes one of these without saving it, so such a path began at no entry. */
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        if (architecture->preserved & REGISTER_BIT(i) &&
            !add_whereabouts(rule, model, i, i, cfa_offset))
            return NULL;
    return MOVE(rule);
}

bool frame_model_depth(const struct frame_model *model, int64_t *depth)
{
    *depth = -(int64_t)model->registers[REGISTER_SP].offset;
    return is_on_stack(model->registers[REGISTER_SP]);
}

bool frame_model_has_saved(const struct frame_model *model, unsigned number)
{
    return slot_that_saves(model, number) < model->n_slots;
}
