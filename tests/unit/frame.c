#include "unit.h"

#include "stream/frame.h"

static const char stream[] = "MAGIC\0\0\0\3one\0\0\0\0\0\0\0\5three";

TEST(frames_arrive_whole_however_the_stream_is_split)
{
    for (size_t piece = 1; piece < sizeof stream; piece++) {
        OWNED(frame_reader) reader = frame_reader_new("MAGIC");
        g_autoptr(GString) seen = g_string_new(NULL);
        for (size_t at = 0; at < sizeof stream - 1; at += piece) {
            frame_reader_feed(reader, stream + at, MIN(piece, sizeof stream - 1 - at));
            struct frame frame;
            struct error err;
            enum frame_status status;
            while ((status = frame_reader_next(reader, &frame, &err)) == FRAME_READY)
                g_string_append_printf(seen, "[%.*s]", (int)frame.size, frame.bytes);
            assert_int_equal(status, FRAME_INCOMPLETE);
        }
        assert_string_equal(seen->str, "[one][][three]");
    }
}

static enum frame_status first_status(const char *magic, const char *bytes, size_t size)
{
    OWNED(frame_reader) reader = frame_reader_new(magic);
    frame_reader_feed(reader, bytes, size);
    struct frame frame;
    struct error err;
    return frame_reader_next(reader, &frame, &err);
}

TEST(stranger_is_refused_at_its_first_wrong_byte)
{
    assert_int_equal(first_status("MAGIC", "MA", 2), FRAME_INCOMPLETE);
    assert_int_equal(first_status("MAGIC", "MX", 2), FRAME_BAD);
}

TEST(frame_over_1_mib_is_refused_by_its_header_alone)
{
    assert_int_equal(first_status(NULL, "\x00\x10\x00\x00", 4), FRAME_INCOMPLETE);
    assert_int_equal(first_status(NULL, "\x00\x10\x00\x01", 4), FRAME_BAD);
    assert_int_equal(first_status(NULL, "\xff\xff\xff\xff", 4), FRAME_BAD);
}
