/* venture.h: work that may crash, exit or hang, done in a child. Use with no other thread. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

enum {
    VENTURE_PATIENCE_S = 30
};

struct venture {
    void (*work)(const void *context); /* it answers on standard output */
    const void *context;
    unsigned patience_s; /* how long it may go without writing */
    /* Lets it do more than read files within a memory limit, such as use the network. */
    bool is_trusted;
};

/* Appends what the child wrote, even if it then failed. A hang is ERROR_TIMEOUT. */
bool venture_run(const struct venture *venture, GByteArray *answer, struct error *err);
/* How much memory a child that is not trusted may use. */
size_t venture_memory_bytes(void);
