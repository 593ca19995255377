/* v8_code.h: V8's bytecode and machine code, and the functions that run at each place in them. */
#pragma once

#include "worker/runtimes/code_index.h"
#include "worker/runtimes/v8_functions.h"

struct v8_machine_code {
    struct piece piece;
    enum {
        CODE_STUB,
        CODE_BASELINE,
        CODE_OPTIMIZED,
    } kind;
    uint64_t object;
    uint64_t body;
    uint64_t frame_built; /* the address from which rbp is its own */
    bool is_confirmed;    /* a sample's closure has shown it to be that sample's code */
};

/* The facts of a place. */
enum {
    V8_FOLLOWS_CALL = 1,
    V8_MAY_HAVE_LEFT = 2,     /* it comes just after code that takes down the frame */
    V8_HAS_POPPED_RETURN = 4, /* into r10 */
};

struct v8_code;
/* Borrows all four. */
struct v8_code *v8_code_new(const struct v8_build *build, const struct v8_heap *heap,
                            struct v8_functions *functions, struct glossary *glossary);
void v8_code_free(struct v8_code *code);
/* As code_index_take_change. */
enum code_change v8_code_take_change(struct v8_code *code);

/* NULL if there is none. It lasts until the next look. */
struct v8_machine_code *v8_code_find(struct v8_code *code, uint64_t address);
/* `is_exact` is false for a return address. Only optimized code has sites. It may give NULL. */
const struct place *v8_code_place(struct v8_code *code, struct v8_machine_code *machine,
                                  uint64_t pc, bool is_exact);
/* Whether optimized code can be taken for what a frame with this closure was running. */
bool v8_code_vouches(struct v8_code *code, struct v8_machine_code *machine, uint64_t closure,
                     const struct place *place);

/* For a frame that has bytecode in it: NULL if `array` is none, and otherwise its function's site
 * at an offset in the bytecode, or at a PC in its baseline code unless that is NULL. */
struct site *v8_code_unoptimized(struct v8_code *code, uint64_t closure, uint64_t array,
                                 struct v8_machine_code *baseline, int64_t position);
