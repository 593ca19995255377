#include "stream/frame.h"

#include <string.h>

#include "base/cursor.h"

struct frame_reader {
    GByteArray *buffer;
    size_t consumed;
    const char *magic_left;
    size_t most_bytes;
};

void frame_append(GByteArray *out, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint32_t header = GUINT32_TO_BE((uint32_t)size);
    g_byte_array_append(out, (const uint8_t *)&header, sizeof header);
    size_t start = out->len;
    g_byte_array_set_size(out, (guint)(start + size));
    protobuf_c_message_pack(message, out->data + start);
}

void frame_append_copy(GByteArray *out, struct frame frame)
{
    g_byte_array_append(out, frame.bytes - FRAME_HEADER_BYTES,
                        (guint)frame.size + FRAME_HEADER_BYTES);
}

struct frame_reader *frame_reader_new(const char *magic)
{
    struct frame_reader *reader = g_new0(struct frame_reader, 1);
    reader->buffer = g_byte_array_sized_new(256);
    reader->magic_left = magic ? magic : "";
    reader->most_bytes = FRAME_MAX_BYTES;
    return reader;
}

void frame_reader_limit(struct frame_reader *reader, size_t most_bytes)
{
    reader->most_bytes = most_bytes;
}

void frame_reader_free(struct frame_reader *reader)
{
    if (!reader)
        return;
    g_byte_array_unref(reader->buffer);
    g_free(reader);
}

void frame_reader_feed(struct frame_reader *reader, const void *bytes, size_t size)
{
    g_byte_array_remove_range(reader->buffer, 0, (guint)reader->consumed);
    reader->consumed = 0;
    g_byte_array_append(reader->buffer, bytes, (guint)size);
}

ssize_t frame_reader_read(struct frame_reader *reader, int fd)
{
    uint8_t chunk[64 << 10];
    ssize_t n = read(fd, chunk, sizeof chunk);
    if (n > 0)
        frame_reader_feed(reader, chunk, (size_t)n);
    return n;
}

enum frame_status frame_reader_next(struct frame_reader *reader, struct frame *frame,
                                    struct error *err)
{
    /* Byte by byte, so that a stranger is turned away at its first wrong one. */
    for (; *reader->magic_left; reader->magic_left++, reader->consumed++) {
        if (reader->consumed == reader->buffer->len)
            return FRAME_INCOMPLETE;
        if (reader->buffer->data[reader->consumed] != (uint8_t)*reader->magic_left) {
            error_set(err, ERROR_MALFORMED, 0, NULL,
                      "the other side does not speak pcd's protocol");
            return FRAME_BAD;
        }
    }

    struct cursor c = cursor_over(reader->buffer->data + reader->consumed,
                                  reader->buffer->len - reader->consumed);
    uint32_t header = cursor_u32(&c);
    frame->size = GUINT32_FROM_BE(header);
    if (frame->size > reader->most_bytes) {
        bool is_usual = reader->most_bytes == FRAME_MAX_BYTES;
        error_set(err, ERROR_MALFORMED, 0, NULL, "a frame of %zu bytes is over the limit of %zu %s",
                  frame->size, is_usual ? 1 : reader->most_bytes, is_usual ? "MiB" : "bytes");
        return FRAME_BAD;
    }
    frame->bytes = cursor_take(&c, frame->size, 1);
    if (c.overrun)
        return FRAME_INCOMPLETE;
    reader->consumed += FRAME_HEADER_BYTES + frame->size;
    return FRAME_READY;
}
