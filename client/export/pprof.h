/* pprof.h: a profile as `go tool pprof` and the stores that share its format read it. */
#pragma once

#include "analysis/function_table.h"
#include "analysis/weights.h"
#include "pprof.pb-c.h"

struct pprof;
/* Of some of the profile's samples. A store makes a series of each set of labels, so the only one
 * is "process". */
struct pprof *pprof_for_store(const struct profile *profile, const struct function_table *functions,
                              struct weights weights, const GArray *samples);
void pprof_free(struct pprof *pprof);
DEFINE_OWNED(pprof);

/* Each ID in it is a place in its table, from 1. */
const Pprof__Profile *pprof_message(const struct pprof *pprof);

void pprof_append_gzipped(const ProtobufCMessage *message, GString *out);
