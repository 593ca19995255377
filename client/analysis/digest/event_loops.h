/* event_loops.h: says where a runtime's tasks wait out of sight of any thread's stack. */
#pragma once

#include "analysis/function_table.h"

void event_loops_warn(struct profile *profile, const struct function_table *functions);
