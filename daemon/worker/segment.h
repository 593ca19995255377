/* segment.h: writes samples into a segment of the stream, sending each string, location and stack
 * once. Frames are appended to a buffer as batches fill or are flushed. */
#pragma once

#include "worker/namer_link.h"
#include "worker/process_table.h"

struct sample {
    uint64_t time_ns;
    struct thread *thread;
    struct site *const *frames; /* leaf first */
    size_t n_frames;
    Pcd__Walk walk;
    uint64_t period;
    bool has_own_period; /* not that of its series */
    uint32_t series;
};

struct segment;
/* Opens the segment with `header`. Borrows `out`. */
struct segment *segment_new(const Pcd__Segment *header, bool hides_pids, GByteArray *out);
/* Drops what has not been flushed. */
void segment_free(struct segment *segment);
DEFINE_OWNED(segment);

/* Has the code of hot functions fetched, and sends it. Borrows the link. */
void segment_keep_code(struct segment *segment, struct namer_link *namer);
void segment_add_sample(struct segment *segment, const struct sample *sample);
/* A site has been answered since it was sampled. */
void segment_add_name(struct segment *segment, const struct site *site);
void segment_add_losses(struct segment *segment, struct losses losses);
void segment_flush(struct segment *segment, uint64_t through_ns);
