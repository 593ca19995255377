/* code_listing.h: the instructions that a function's samples fell among, with their costs. */
#pragma once

#include "annotate/disassembly.h"
#include "annotate/function_costs.h"

struct code_row {
    const struct decoded *instruction;
    struct cost cost;
    const struct line_cost *line; /* NULL unless it was sampled */
    const char *callee;           /* what it calls or jumps to, or NULL */
};

/* One unbroken run of code. */
struct code_block {
    const struct function *holder;
    uint32_t module;
    Pcd__Code__Machine machine;
    uint64_t offset;
    uint64_t address;
    GByteArray *bytes;
    GArray *instructions;
    struct code_row *rows; /* one for each */
    double total;
};

struct code_listing {
    GPtrArray *blocks; /* the dearest first */
    double uncovered;  /* the weight of the places whose code the profile lacks */
    size_t n_undecoded_bytes;
};

/* Borrows both. */
struct code_listing *code_listing_new(const struct profile *profile,
                                      const struct function_costs *costs);
void code_listing_free(struct code_listing *listing);

/* For g_free, such as "48 89 e5". */
char *code_block_bytes(const struct code_block *block, const struct decoded *instruction);
