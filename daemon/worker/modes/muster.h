/* muster.h: the mode `stacks`: where each thread was first seen, and whether it stayed there. */
#pragma once

#include "worker/modes/parties.h"

struct muster;

/* Borrows both. */
struct muster *muster_new(struct desk *desk, struct parties *parties);
void muster_free(struct muster *muster);

void muster_take(struct muster *muster, const struct sign *sign);

/* Writes one sample for each thread. */
void muster_close(struct muster *muster, uint64_t end_ns);
