/* parties.h: words for what a thread waited on besides its own code: the holder of a CPU, the peer
 * of a socket, or a lock. */
#pragma once

#include "worker/modes/desk.h"

struct parties;

/* Borrows the desk. */
struct parties *parties_new(struct desk *desk);
void parties_free(struct parties *parties);

/* The text lives as long as the parties. NULL if it is not known. */
const char *parties_of_occupant(struct parties *parties, const struct sign *times);

/* An entry with no weight, for entry_clear, of a LIVE_TRACE_WAITING. */
struct entry parties_describe_wait(struct parties *parties, const struct sign *waiting);
