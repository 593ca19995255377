/* frames.h: reads the input as a stream of uncompressed frames. */
#pragma once

#include "fuzz.h"

#include "pcd.pb-c.h"
#include "stream/frame.h"
#include "stream/message.h"

typedef bool fuzz_take_fn(void *context, Pcd__Frame *frame, struct error *err);

static inline void fuzz_read_frames(const void *data, size_t size, bool skips_malformed,
                                    fuzz_take_fn *take, void *context)
{
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    frame_reader_feed(reader, data, size);
    struct frame bytes;
    struct error err;
    while (frame_reader_next(reader, &bytes, &err) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, &err);
        if (frame ? !take(context, frame, &err) : !skips_malformed)
            break;
    }
}

/* Stops at the first frame that is malformed or refused: what came before must still be sound. */
static inline void fuzz_frames(const uint8_t *data, size_t size, fuzz_take_fn *take, void *context)
{
    fuzz_read_frames(data, size, false, take, context);
}
