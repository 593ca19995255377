/* segment.h: writes samples into a segment of the stream, sending each string, location and stack
 * once. Frames are appended to a buffer as batches fill or are flushed. */
#pragma once

#include "worker/namer_link.h"
#include "worker/process_table.h"

/* What the modes other than `cpu` say of a sample, as Batch does. Each part may be 0. */
struct sample_detail {
    Pcd__State state;
    uint32_t holder;
    uint64_t duration_ns;
    uint64_t address;
    uint64_t call_ns;
    const char *party;
    struct site *symbol;
    struct site *const *second_frames;
    size_t n_second_frames;
};

struct sample {
    uint64_t time_ns;
    struct thread *thread;
    struct site *const *frames; /* leaf first */
    size_t n_frames;
    Pcd__Walk walk;
    uint64_t period;
    bool has_own_period; /* not that of its series */
    uint32_t series;
    const struct sample_detail *detail; /* NULL for all samples, or for none */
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
