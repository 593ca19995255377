/* code_trace.h: how far a function reaches whose symbol has no size, as in assembly such as musl's
 * memcpy. Taking it up to the next symbol would blame it for any stripped function in between. */
#pragma once

#include "object/machine_code.h"

/* Whether the code from `entry` on comes to this address by its own branches. It errs towards no:
 * a call may never return, and a jump ahead may be to another function. */
bool code_trace_reaches(struct machine_code *code, uint64_t entry, uint64_t address);
