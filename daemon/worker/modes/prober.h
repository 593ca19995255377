/* prober.h: has the broker put probes in each of the targets' processes, as they come. */
#pragma once

#include "worker/modes/desk.h"

struct prober;

/* Borrows the desk. */
struct prober *prober_new(struct desk *desk);
void prober_free(struct prober *prober);

/* These only take note. The record is neither a sample nor a trace. */
void prober_meet(struct prober *prober, uint32_t pid);
void prober_follow(struct prober *prober, const struct record *record);

/* Probes the processes that have been met. If that cannot be done it ends the recording, and gives
 * false. */
bool prober_begin(struct prober *prober);

/* Probes what has come since. */
void prober_look(struct prober *prober);

/* Warns if nothing was ever probed. */
void prober_close(struct prober *prober);
