/* tape.h: saves one recording, of any length, as a series of the store's files. Each is a whole
 * .pcprof. After a failure it begins another at the next segment. */
#pragma once

#include "recorder/store.h"

struct tape;
/* With a `note`, which says why it was taken, it is a trigger's burst. */
struct tape *tape_new(struct store *store, const char *note);
void tape_free(struct tape *tape);

/* `raw` is the same frame as it came. */
void tape_add(struct tape *tape, const Pcd__Frame *frame, struct frame raw);
/* Writes what has been added, if that includes a batch. */
void tape_flush(struct tape *tape);
