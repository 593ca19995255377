/* goroutines.h: samples the goroutines that are on no thread, whose waits the kernel never sees. */
#pragma once

#include "worker/modes/desk.h"

struct goroutines;

/* Borrows the desk. */
struct goroutines *goroutines_new(struct desk *desk);
void goroutines_free(struct goroutines *goroutines);

/* Takes note of the process, if this thread waits in Go's code. */
void goroutines_meet(struct goroutines *goroutines, const struct sign *waiting);

bool goroutines_are_known(const struct goroutines *goroutines);

/* Writes samples for the time since the last look; in the mode `stacks`, one for each, once. */
void goroutines_look(struct goroutines *goroutines, uint64_t now_ns);
