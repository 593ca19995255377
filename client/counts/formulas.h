/* formulas.h: top-down shares and floating-point rates, from the counters that have a role in them.
 * docs/counting.md gives each formula. What cannot be told is NAN. */
#pragma once

#include "counts/sheet.h"

/* Shares of the slots in which the core could have issued an operation. */
struct topdown {
    const char *core; /* empty unless the processor is hybrid */
    double frontend;
    double backend;
    double bad_speculation;
    double retiring;
    double other_thread; /* of the same core, where the counters tell that apart */
    bool is_implausible; /* the counters contradict each other, and so all are NAN */
};

struct flops {
    const char *core;
    double per_second;
    double vector_share; /* of the floating-point instructions */
};

/* Arrays with an element for each kind of core that has the formula's counters. */
GArray *formulas_topdown(const struct sheet *sheet);
GArray *formulas_flops(const struct sheet *sheet);
