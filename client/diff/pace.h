/* pace.h: takes the machine's changing speed out of repeated runs.
 *
 * A busy machine slows all of a run's functions alike, by far more than sampling noise. Functions
 * that kept their proportions between the sides are a yardstick for that, provided that their own
 * cost moved no more than it does from run to run. */
#pragma once

#include "diff/ledger.h"

/* The ledger as each believable yardstick measures it, the likeliest first. The array owns them. It
 * is empty if a side has one run, or if everything has changed. */
GPtrArray *pace_level(const struct ledger *ledger);
