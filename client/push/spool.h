/* spool.h: the parcels that wait for the store, within a bound. They are files in a folder; where
 * there is none, or its disk is full, they are in memory. Their order is that of a counter, so the
 * wall clock has no say in it. For any thread. */
#pragma once

#include "base/error.h"
#include "push/parcel.h"

struct spool;
/* `folder` may be NULL. Its files end in `kind`, and those of an earlier run are taken over. */
struct spool *spool_open(const char *folder, const char *kind, uint64_t most_bytes,
                         struct error *err);
/* Every ticket must have been given back. */
void spool_free(struct spool *spool);
DEFINE_OWNED(spool);

/* Drops the oldest to make room. */
void spool_put(struct spool *spool, const struct parcel *parcel);
/* An eventfd, which each spool_put makes readable. */
int spool_bell(const struct spool *spool);

/* Stands for a parcel while it is being sent. The spool keeps these for its holder. */
struct spool_ticket {
    unsigned n_strikes; /* one that has any is taken last */
    uint64_t mark;      /* of those, the lowest is first */
    bool is_inherited;  /* from an earlier run */
};

/* Gives NULL if none is waiting. The caller owns the parcel, and gives the ticket back. */
struct spool_ticket *spool_take(struct spool *spool, bool newest_first, struct parcel **parcel);
void spool_put_back(struct spool *spool, struct spool_ticket *ticket);
void spool_remove(struct spool *spool, struct spool_ticket *ticket);

/* Tries again to write those that are in memory. */
void spool_save(struct spool *spool);

struct spool_counts {
    uint64_t on_disk;
    uint64_t in_memory;
    uint64_t dropped;
    uint64_t damaged;
};
struct spool_counts spool_counts(struct spool *spool);
