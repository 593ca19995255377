/* judgement.h: which of a ledger's changes are beyond noise, and whether any is beyond the gate. */
#pragma once

#include "diff/ledger.h"

/* Fills in the comparison's change, and its rows' costs and changes. */
void judgement_state(const struct ledger *ledger, struct comparison *comparison);

/* Then, from a ledger whose moves have been settled and in which each run has some cost, fills in
 * what is significant and what exceeds the gate. Gives a row that may have exceeded it, or else
 * only seems to because others got faster; or NULL. */
const struct comparison_row *judgement_pass(const struct ledger *ledger,
                                            struct comparison *comparison);
