/* wanted.h: the events that a request to count asks for, by name, by default or by recipe. */
#pragma once

#include "broker/counting/processor.h"
#include "stream/wire.h"

struct wanted {
    char *name;
    struct event_spec spec;
    bool joins_group; /* that of the one before it */
    /* For an ingredient of a recipe; see Counter in pcd.proto. */
    const char *role;
    const char *formula;
    const char *core;
    unsigned width;
};

/* An array of struct wanted, which borrows from the processor. Adds a Pcd__Warning for each recipe
 * that the processor has none of. */
GArray *wanted_list(const Pcd__Counting *counting, bool may_trace,
                    const struct processor *processor, size_t most, GPtrArray *warnings,
                    struct error *err);
