/* function_exits.h: the instructions by which a function leaves, for probes to be put on. A probe
 * in the middle of an instruction would corrupt the program, so any doubt is a failure. */
#pragma once

#include "symbols/symbolizer.h"

/* All are addresses. The arrays are of uint64_t. */
struct function_exits {
    uint64_t entry;     /* for Go, past the check that may start the function again */
    GArray *returns;    /* its own, and those of what it jumps to in the same file */
    GArray *tail_calls; /* jumps to other files */
};

struct function_exits *function_exits_new(struct symbolizer *symbolizer, uint64_t start,
                                          struct error *err);
void function_exits_free(struct function_exits *exits);
DEFINE_OWNED(function_exits);
