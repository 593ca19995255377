/* instruction.h: a machine instruction, reduced to what bears on finding a frame. */
#pragma once

#include "object/architecture.h"

enum {
    INSTRUCTION_MAX_BYTES = 15,
    NO_REGISTER = REGISTER_COUNT,
};

/* A copy of one whole word. */
struct move {
    enum {
        MOVE_ADDRESS,  /* number = base + offset */
        MOVE_LOAD,     /* number = the word at base + offset */
        MOVE_STORE,    /* the word at base + offset = number, which may be NO_REGISTER */
        MOVE_CONSTANT, /* number = offset */
        MOVE_ADD,      /* number += base * offset, where offset is 1 or -1 */
    } kind;
    uint8_t number;
    uint8_t base;
    int64_t offset;
};

struct instruction {
    size_t length;
    enum {
        FLOW_NEXT,
        FLOW_BRANCH, /* to the target, or on */
        FLOW_JUMP,
        FLOW_CALL, /* the target is 0 where it is not fixed */
        FLOW_RETURN,
        FLOW_JUMP_BY_POINTER,  /* a tail call, as in a PLT stub */
        FLOW_JUMP_BY_REGISTER, /* a tail call or a switch */
        FLOW_STOP,
    } flow;
    uint64_t target;
    uint8_t jump_register;
    bool is_padding;
    bool pops_arguments;
    size_t n_moves;
    struct move moves[3]; /* in order */
    uint64_t clobbers;    /* a bit for each register that it sets in any other way */
};

static inline void instruction_add_move(struct instruction *instruction, int kind, unsigned number,
                                        unsigned base, int64_t offset)
{
    instruction->moves[instruction->n_moves++] =
        (struct move){kind, (uint8_t)number, (uint8_t)base, offset};
}
