/* recipes.h: the events from which each kind of core gives top-down shares and floating-point
 * rates. pcctl holds the formulas, which know an event by its role. */
#pragma once

#include "broker/counting/processor.h"

enum dish {
    DISH_TOPDOWN,
    DISH_FLOPS,
};

struct ingredient {
    const char *role;
    const char *terms; /* for pmu_parse */
    bool stands_alone; /* it begins another group, since all would not fit at once */
};

struct recipe {
    const struct ingredient *ingredients; /* ended by one with no role; NULL if there is none */
    unsigned width;                       /* Counter.width */
};

struct recipe recipes_find(enum dish dish, const struct processor *processor, const char *core);
