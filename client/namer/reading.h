/* reading.h: takes the names of one profiled file from one set of debug files, in a child. */
#pragma once

#include "namer/order.h"
#include "namer/shelf.h"

struct reading {
    const struct order_file *wanted;
    const struct shelf *shelf; /* for .dwo files */
    /* Each may be NULL, but not both of the first two: */
    const struct shelf_file *program;
    const struct shelf_file *debug;
    const struct shelf_file *alt;
};

/* Tells pcctl the names that say more than those it has, and any trouble. Gives whether there was
 * none. */
bool reading_run(const struct reading *reading);
