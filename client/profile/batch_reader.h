/* batch_reader.h: adds the batches of one segment to a profile, checking every reference. */
#pragma once

#include "profile/profile.h"

/* What lasts for a whole recording. */
struct recording_tables {
    GHashTable *stints;    /* by target ID */
    GHashTable *processes; /* an index plus one, by target, serial and name */
    bool has_host_pids;
};

struct batch_reader;
/* Borrows the profile and the tables. The profile has the segment's series. */
struct batch_reader *batch_reader_new(struct profile *profile,
                                      const struct recording_tables *tables,
                                      const Pcd__Segment *segment);
void batch_reader_free(struct batch_reader *reader);

/* After a failure the profile is still sound, and holds all earlier batches. */
bool batch_reader_add(struct batch_reader *reader, const Pcd__Batch *batch, struct error *err);
