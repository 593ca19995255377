/* census.h: what each thread caused. An inherited event reads as the sum of a thread and all its
 * heirs, so that comes from two sources: the record that an heir writes as it exits, where the
 * kernel has those, and else events of its own. What both miss is left for pcctl to show as
 * [other]. */
#pragma once

#include "broker/counting/lineage.h"

typedef void census_report_fn(void *context, const struct kin *kin, const struct tally *tally);

struct census;
struct census *census_new(const struct counter_plan *plan, census_report_fn *report, void *context);
void census_free(struct census *census);

/* `inherited` is the root's bank that tells exits. The more roots there are, the smaller each
 * one's rings. Sets errno on failure. */
bool census_add_root(struct census *census, struct kin *root, const struct subject *subject,
                     const struct bank *inherited, size_t n_roots);
/* Brings the lineage up to date too. With `takes_on_heirs`, those that last get their own events.
 */
void census_catch_up(struct census *census, struct lineage *lineage, bool takes_on_heirs);
/* Reports a thread, and frees what the census keeps in it. */
void census_close(struct census *census, struct kin *kin);
bool census_has_gaps(const struct census *census);
