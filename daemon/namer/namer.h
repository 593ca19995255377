/* namer.h: the process that turns offsets in a file into function names. It is sandboxed, and a
 * bad file may crash or hang it: the worker then has it replaced. */
#pragma once

#include "base/error.h"

bool namer_run(const char *limits, struct error *err);
