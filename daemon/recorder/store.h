/* store.h: the flight recorder's folder of .pcprof files, kept within its size and its age. It
 * reports its own faults to the log. */
#pragma once

#include "ipc/channel.h"
#include "ipc/store_file.h"

struct store;
/* Borrows both. */
struct store *store_new(int folder, const Ipc__Recorder *settings);
/* Its pages must have been closed. */
void store_free(struct store *store);
DEFINE_OWNED(store);

/* Removes what has grown old, and notices a step of the clock. To be called every second. */
void store_tend(struct store *store);
/* How long segments should be, for the store to be let go of in small parts. */
uint64_t store_segment_ns(const struct store *store);
/* Why writing last failed, for g_free, once for each spell of failures that is over; or NULL. */
char *store_take_fault(struct store *store);

/* A file that is being written. */
struct store_page;
/* `first` is the segment that it will begin with. Gives NULL on failure. */
struct store_page *store_open(struct store *store, const Pcd__Segment *first, bool is_burst);
/* Whether `next` should begin another file. */
bool store_page_is_full(const struct store_page *page, const Pcd__Segment *next);
/* After a failure the file holds all that came before, and is only good for closing. */
bool store_page_append(struct store_page *page, const GByteArray *frames, bool last);
void store_page_close(struct store_page *page);
