/* v8_positions.h: decodes the tables that lead from V8's code to its source. */
#pragma once

#include "base/cursor.h"
#include "worker/runtimes/v8_build.h"

struct v8_position {
    int64_t in_script; /* or -1 */
    int64_t inlining;  /* which inlined function it is in, or -1 for the code's own */
};

/* As V8 packs one in a word. */
struct v8_position v8_position_unpack(uint64_t word);
/* For an offset in bytecode or in optimized code. */
struct v8_position v8_position_at(struct cursor table, int64_t offset);
/* The offset of the bytecode that baseline code runs at this offset of its own, or -1. */
int64_t v8_bytecode_at(const struct v8_build *build, struct cursor table, struct cursor bytecode,
                       uint64_t offset);
