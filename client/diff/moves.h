/* moves.h: finds cost that has only changed its name, as when a call is inlined with no debug data
 * to say so, a function is renamed, or a build is stripped. */
#pragma once

#include "diff/ledger.h"

/* One run, in the ledger's order. */
struct matched_run {
    const struct analysis *analysis;
    uint32_t *rows; /* from matching_rows */
    double scale;   /* the cost of a weight of 1 */
};

/* Where a caller and the callees that only one side has have traded cost, books all of it to the
 * row that gained most, and marks their rows. */
void moves_settle(const struct matched_run *runs, struct ledger *ledger, GArray *rows);
