/* verdict.h: what limits a target, in plain words. docs/counting.md states the thresholds. */
#pragma once

#include "snapshot/findings.h"

/* `program` is how to call pcctl for the target's host, and `target` its flags, after a space. */
struct verdict verdict_reach(const struct findings *findings, const char *program,
                             const char *target, bool may_trace);
