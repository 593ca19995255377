/* exit_probe.h: whether the kernel writes an heir's own count as it exits. Linux stopped doing so
 * in 5.13, by mistake, and which later kernels have the fix cannot be told from their version. */
#pragma once

#include "base/owned.h"

/* Tries it on a child of our own. */
bool exit_probe_succeeds(int cpu);
