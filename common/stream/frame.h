/* frame.h: cuts a byte stream into length-prefixed frames, and makes them. */
#pragma once

#include <sys/types.h>

#include "stream/message.h"

enum {
    FRAME_HEADER_BYTES = 4,
    FRAME_MAX_BYTES = 1 << 20,
};

void frame_append(GByteArray *out, const ProtobufCMessage *message);

/* A frame's body, valid until its reader is next given bytes. Its header lies just before it. */
struct frame {
    const uint8_t *bytes;
    size_t size;
};

void frame_append_copy(GByteArray *out, struct frame frame);

enum frame_status {
    FRAME_READY,
    FRAME_INCOMPLETE,
    FRAME_BAD,
};

struct frame_reader;
/* `magic`, if not NULL, must open the stream. It is borrowed. */
struct frame_reader *frame_reader_new(const char *magic);
void frame_reader_free(struct frame_reader *reader);
DEFINE_OWNED(frame_reader);
/* In place of FRAME_MAX_BYTES. */
void frame_reader_limit(struct frame_reader *reader, size_t most_bytes);

void frame_reader_feed(struct frame_reader *reader, const void *bytes, size_t size);
/* Feeds it one read(2), and gives that call's result. */
ssize_t frame_reader_read(struct frame_reader *reader, int fd);
enum frame_status frame_reader_next(struct frame_reader *reader, struct frame *frame,
                                    struct error *err);
