/* unwind_rule.h: how to find the caller from one place in the code. */
#pragma once

#include <elfutils/libdw.h>

#include "base/owned.h"
#include "object/architecture.h"

/* How to get one value. The CFA is the caller's stack pointer just before its call. */
struct unwind_recipe {
    enum {
        RECIPE_AT_CFA,        /* stored at CFA + offset */
        RECIPE_REGISTER,      /* register `from` + offset */
        RECIPE_AT_REGISTER,   /* stored at register `from` + offset */
        RECIPE_EXPRESSION,    /* the result of ops */
        RECIPE_AT_EXPRESSION, /* stored at the result of ops */
        RECIPE_FRAME_RECORD,  /* stored at CFA + offset if it points into the frame */
        RECIPE_LOST,
    } kind;
    uint32_t into; /* the caller's register that it gives */
    uint64_t from;
    uint64_t offset; /* wraps when negative */
    Dwarf_Op *ops;
    size_t n_ops;
};

struct unwind_rule {
    bool outermost;    /* there is no caller, and the rest is unset */
    bool signal_frame; /* nothing called this code: a handler returns to its first instruction */
    bool interrupts;   /* the "caller" was interrupted, so its PC is not a return address */
    bool after_clone;  /* it is the parent's: the new thread, whose result is 0, has no caller */
    bool inferred;     /* from machine code, so the caller must be seen to have made a call */
    bool framed;       /* once set up, the frame pointer leads to this frame's return address */
    bool switches;     /* the caller is on another stack, and only frame pointers lead there */
    bool has_moved;    /* the caller may be on another stack, which the recipes lead to */
    bool skips;        /* frames may be missing between this one and the next that can be found */
    struct unwind_recipe cfa;
    size_t n_saved;
    struct unwind_recipe *saved;
};

/* A rule whose CFA is a register plus an offset. */
struct unwind_rule *unwind_rule_new(unsigned base, uint64_t offset);
void unwind_rule_free(struct unwind_rule *rule);
DEFINE_OWNED(unwind_rule);

/* Takes over the recipe's ops. */
void unwind_rule_add(struct unwind_rule *rule, struct unwind_recipe recipe);
/* Says that a register is stored this far from the CFA. */
void unwind_rule_add_slot(struct unwind_rule *rule, unsigned number, int64_t offset);
/* NULL if the rule says nothing of this register. */
const struct unwind_recipe *unwind_rule_recipe(const struct unwind_rule *rule, unsigned number);
/* Whether the caller's frame pointer is stored just below the return address of an x86 frame. */
bool unwind_rule_has_frame_record(const struct unwind_rule *rule,
                                  const struct architecture *architecture);
