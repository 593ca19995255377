/* packer.h: turns each segment of one host's recordings into a parcel for each target that ran in
 * it. Nothing is kept from one segment to the next. */
#pragma once

#include "push/protocol.h"
#include "push/spool.h"
#include "stream/wire.h"

/* All borrowed. */
struct packing {
    const struct protocol *protocol;
    const GArray *tags; /* the user's */
    struct spool *spool;
};

struct packer;
struct packer *packer_new(struct packing packing);
void packer_free(struct packer *packer);
DEFINE_OWNED(packer);

bool packer_add(struct packer *packer, const Pcd__Frame *frame, struct error *err);
/* Packs what has come of the current segment, since no more will. */
void packer_flush(struct packer *packer);
