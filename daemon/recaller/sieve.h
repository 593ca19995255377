/* sieve.h: cuts a segment's batches down to some of their samples. Nothing stays that only the
 * others referred to, since it may be another tenant's. */
#pragma once

#include "stream/wire.h"

struct sieve_rules {
    /* Changes a process as it should be sent, or gives false to leave it out. */
    bool (*keeps_process)(void *context, Pcd__Process *process);
    /* The same for a sample's time. `target` is as keeps_process left it. */
    bool (*keeps_sample)(void *context, uint32_t target, uint64_t *time_ns);
    void *context;
    bool hides_tids;
    uint64_t through_ns; /* of the last batch that it writes */
};

/* Appends frames. The batches are spoilt. If one makes no sense, it uses those before, and fails.
 */
bool sieve_write(GPtrArray *batches, const struct sieve_rules *rules, GByteArray *out,
                 struct error *err);
