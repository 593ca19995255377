/* waits.h: the account of each thread's time. The scheduler's hooks give its exact parts, and the
 * stacks that were taken share those out. */
#pragma once

#include "worker/modes/parties.h"

struct waits_callbacks {
    /* What a wait that begins is a part of. It may be NULL. */
    uint64_t (*owner_of)(void *context, const struct sign *waiting);
    void (*put)(void *context, const struct entry *entry, uint64_t owner);
    void *context;
};

struct waits;

/* Borrows the desk and the parties. */
struct waits *waits_new(struct desk *desk, struct parties *parties,
                        struct waits_callbacks callbacks);
void waits_free(struct waits *waits);

void waits_take(struct waits *waits, const struct sign *sign);

/* Closes the accounts that nothing has been heard of since then. */
void waits_sweep(struct waits *waits, uint64_t since_ns);
