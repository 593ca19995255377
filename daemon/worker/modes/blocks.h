/* blocks.h: the mode `alloc`: the sampled allocations, and which of them are not freed. */
#pragma once

#include "worker/modes/estates.h"

/* For the estates that the other two are given. */
void blocks_free_item(void *item);

void blocks_take(struct desk *desk, struct estates *estates, const struct sign *sign);

/* Writes those that are live, and forgets them. */
void blocks_close(struct desk *desk, struct estates *estates);
