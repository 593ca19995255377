/* code_store.h: the machine code that a profile has kept. Modules go by their index in it. */
#pragma once

#include "stream/wire.h"

/* Untrusted. Recordings and segments that sent the same code share one. */
struct code_piece {
    Pcd__Code__Machine machine;
    uint64_t offset;
    uint64_t address;
    GBytes *bytes; /* never empty */
};

struct code_store;
struct code_store *code_store_new(void);
void code_store_free(struct code_store *store);

/* `strings` is the segment's table, from entry 0, whose strings must outlive the store. Gives false
 * if the message is malformed. */
bool code_store_add(struct code_store *store, uint32_t module, const Pcd__Code *code,
                    const GPtrArray *strings);

/* The piece that holds this offset, or NULL. */
const struct code_piece *code_store_find(struct code_store *store, uint32_t module,
                                         uint64_t offset);
/* The function that starts at this address, or NULL. */
const char *code_store_callee(const struct code_store *store, uint32_t module, uint64_t address);
