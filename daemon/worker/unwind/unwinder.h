/* unwinder.h: walks a user stack, from registers and captured stack bytes to frames and a reason
 * for stopping. It stops rather than guess. */
#pragma once

#include "object/rule_book.h"
#include "pcd.pb-c.h"
#include "worker/unwind/pointer_chain.h"
#include "worker/unwind/stack_memory.h"

/* What is at an address. */
struct unwind_code {
    void *frame; /* the caller's own handle for it; NULL where no code, or no call, is known */
    const struct unwind_rule *rule;
    bool has_unread_rules; /* its file could not be read, so frame pointers would be a guess */
    bool is_guided;        /* only its runtime knows its frames */
};

/* A frame in guided code. */
struct guided_step {
    struct unwinder *unwinder;
    const struct stack_memory *memory;
    const struct registers *registers;
    void *frame;
    bool is_exact; /* else its PC is a return address */
    /* For the guide to set: */
    struct registers caller;
    bool is_told; /* the frames that it has added, if any, take this one's place */
};

enum guidance {
    GUIDANCE_NONE, /* so frame pointers are tried */
    GUIDANCE_CALLER,
    GUIDANCE_STUCK,
    GUIDANCE_BEYOND_COPY,
};

struct unwinder {
    const struct architecture *architecture;
    struct unwind_code (*find)(void *context, uint64_t address, enum arrival arrival);
    /* The frame that a switch of stacks hides from its caller's caller, or NULL. It may be NULL. */
    void *(*find_hidden)(void *the_switch, void *caller, bool *is_exact);
    /* It may be NULL if no code is guided. */
    enum guidance (*guide)(void *context, struct guided_step *step);
    void *context;
    struct pointer_chain chain; /* may be empty */
    void **frames;              /* filled leaf first */
    uint64_t *sps;              /* NULL, or filled with the stack pointer of each frame */
    size_t max_frames;
    size_t n_frames;
    uint64_t last_sp; /* of the last frame that it stepped from */
};

Pcd__Walk unwinder_walk(struct unwinder *unwinder, const struct registers *registers,
                        const struct stack_memory *memory);
/* Innermost first. */
void guided_step_add(struct guided_step *step, void *frame);
