/* vitals.h: measures what might limit one target, and puts that in the stream at its end. */
#pragma once

#include "broker/rig.h"
#include "broker/target.h"

struct vitals;
/* Begins at once. Borrows the target and the rig. */
struct vitals *vitals_new(const struct target *target, uint32_t id, const struct rig *rig);
void vitals_free(struct vitals *vitals);

/* `has_ended` says that the target has gone, and with it the figures of its last moments. */
void vitals_report(struct vitals *vitals, bool has_ended);
