/* unwinder.h: walks a user stack, from registers and captured stack bytes to frames and a reason
 * for stopping. It stops rather than guess. */
#pragma once

#include "object/unwind_table.h"
#include "pcd.pb-c.h"
#include "worker/unwind/stack_memory.h"

/* What is at an address. */
struct unwind_code {
    void *frame; /* the caller's own handle for it; NULL where no code is known */
    const struct unwind_rule *rule;
    bool has_unread_rules; /* its file could not be read, so frame pointers would be a guess */
};

struct unwinder {
    struct unwind_code (*find)(void *context, uint64_t address);
    void *context;
    void **frames; /* filled leaf first */
    size_t max_frames;
    size_t n_frames;
};

Pcd__Walk unwinder_walk(struct unwinder *unwinder, struct registers registers,
                        const struct stack_memory *memory);
