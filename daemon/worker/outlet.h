/* outlet.h: the stream's descriptor, with the frames that it has not yet taken. */
#pragma once

#include "stream/wire.h"

struct ev_loop;

struct outlet;
/* Takes over fd. Ends the loop when the stream is whole, or its reader has gone. */
struct outlet *outlet_new(struct ev_loop *loop, int fd);
void outlet_free(struct outlet *outlet);
DEFINE_OWNED(outlet);

/* Frames may be appended here directly. They go with the next outlet_flush. */
GByteArray *outlet_buffer(const struct outlet *outlet);
void outlet_put(struct outlet *outlet, const Pcd__Frame *frame);
void outlet_flush(struct outlet *outlet);
/* No more frames will come. */
void outlet_close(struct outlet *outlet);

/* The reader is so far behind that samples should be dropped. */
bool outlet_is_backed_up(const struct outlet *outlet);
