/* glimpse.h: a thread with its stack, kept for longer than a record, a segment or the thread itself
 * lasts. Equal ones are shared, and reference-counted. */
#pragma once

#include "worker/segment.h"

struct glimpse;
struct glimpse_store;

struct glimpse_store *glimpse_store_new(void);
/* After its glimpses. */
void glimpse_store_free(struct glimpse_store *store);

/* Of the sample's thread, frames and walk. */
struct glimpse *glimpse_new(struct glimpse_store *store, const struct sample *sample);

/* These take NULL. The second gives up one reference. */
struct glimpse *glimpse_ref(struct glimpse *glimpse);
void glimpse_free(struct glimpse *glimpse);

DEFINE_OWNED(glimpse);

/* Makes `slot` refer to another, or to none. */
void glimpse_set(struct glimpse **slot, struct glimpse *glimpse);

/* Fills in a sample's thread, frames and walk. The frames are put in `room`. */
void glimpse_recall(const struct glimpse *glimpse, GPtrArray *room, struct sample *sample);
