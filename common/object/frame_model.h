/* frame_model.h: the registers and stack slots along one path through the code, each in terms of
 * the registers where the path began. */
#pragma once

#include "object/instruction.h"
#include "object/unwind_rule.h"

enum {
    MODEL_MAX_SLOTS = 32,
};

struct symbolic {
    enum {
        SYMBOLIC_UNKNOWN,
        SYMBOLIC_SUM,      /* base + offset */
        SYMBOLIC_LOADED,   /* the word that was at base + offset */
        SYMBOLIC_CONSTANT, /* offset */
    } kind : 8;
    uint8_t base;
    int16_t added; /* to a loaded word */
    int32_t offset;
};

static inline bool symbolic_has_base(struct symbolic value)
{
    return value.kind == SYMBOLIC_SUM || value.kind == SYMBOLIC_LOADED;
}

struct frame_model {
    struct symbolic registers[REGISTER_COUNT];
    bool has_moved_stack;
    size_t n_slots;
    struct {
        struct symbolic place;
        struct symbolic value;
    } slots[MODEL_MAX_SLOTS];
};

/* `known` has a bit for each register that means something at the start. */
void frame_model_start(struct frame_model *model, uint64_t known);
void frame_model_run(struct frame_model *model, const struct architecture *architecture,
                     const struct instruction *instruction);

/* For a path that has come to a return: a new rule for where it began, or NULL. */
struct unwind_rule *frame_model_rule_for_start(const struct frame_model *model,
                                               const struct architecture *architecture);
/* For a path that began at a function's entry: a new rule for where it has come to, or NULL. */
struct unwind_rule *frame_model_rule_for_end(const struct frame_model *model,
                                             const struct architecture *architecture);

/* Whether the stack pointer is a known distance from where it began, and how far below. */
bool frame_model_depth(const struct frame_model *model, int64_t *depth);
/* Whether a slot holds what this register began with. */
bool frame_model_has_saved(const struct frame_model *model, unsigned number);
