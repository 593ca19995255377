/* recorder.h: the flight recorder, a sandboxed client of the server that never stops asking. */
#pragma once

#include "base/error.h"

bool recorder_run(const char *limits, struct error *err);
