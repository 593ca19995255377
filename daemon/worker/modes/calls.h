/* calls.h: the mode `latency`: pairs each entry of the timed function with its exit, and keeps what
 * the call did until its length is known. */
#pragma once

#include "worker/modes/waits.h"

struct calls;

/* Borrows the desk. */
struct calls *calls_new(struct desk *desk);
void calls_free(struct calls *calls);

/* By which the calls get their waits. */
struct waits_callbacks calls_callbacks(struct calls *calls);

/* An entry, an exit or a plain sample. */
void calls_take(struct calls *calls, const struct sign *sign);
/* Any other record. */
void calls_follow(struct calls *calls, const struct record *record);

/* Writes the calls that have not returned. */
void calls_close(struct calls *calls, uint64_t end_ns);
