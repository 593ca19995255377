/* caveats.h: what a comparison cannot tell, or takes on trust. */
#pragma once

#include "diff/comparison.h"

/* Adds the warnings to a comparison that has been judged, and takes its gate's verdict back if the
 * runs cannot support one. `suspect` is what judgement_pass gave. */
void caveats_add(struct comparison *comparison, const struct run *runs, size_t n_runs,
                 const struct comparison_row *suspect);
