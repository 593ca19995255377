/* runtimes.h: tells a target's language runtimes from the code that it has. */
#pragma once

#include "analysis/function_table.h"

/* These add a runtime's name to `found`, once. */
void runtimes_note_file(GPtrArray *found, const char *base_name);
void runtimes_note_function(GPtrArray *found, const struct function *function);
