/* runtime_advice.h: how to get the functions of the runtimes that pcd cannot read by itself. */
#pragma once

#include "analysis/function_table.h"

/* The cure for generated code with no names. */
const char *runtime_advice_on_maps(const struct profile *profile);
/* Warns of each such runtime that has a notable part of the `total`, and shows no functions. */
void runtime_advice_warn(struct profile *profile, const struct function_table *functions,
                         double total);
