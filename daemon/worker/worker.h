/* worker.h: the sandboxed process that drains a recording's rings and writes its stream. */
#pragma once

#include "base/error.h"

bool worker_run(const char *limits, struct error *err);
