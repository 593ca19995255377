#include "unit.h"

#include <sys/socket.h>

#include "namer/name_reply.h"
#include "symbols/source_frame.h"

/* Frames whose lines count up from the innermost. */
static GArray *frames_of(uint32_t count, size_t name_bytes)
{
    GArray *frames = source_frames_new();
    for (uint32_t i = 1; i <= count; i++) {
        struct source_frame frame = {g_strnfill(name_bytes, 'f'), g_strnfill(name_bytes, '\xff'), i,
                                     1};
        g_array_append_val(frames, frame);
    }
    return frames;
}

static Ipc__NameReply *fill_and_send(const GArray *frames)
{
    OWNED(name_reply) reply = name_reply_new();
    while (!name_reply_is_full(reply))
        name_reply_add(reply, frames, 0, NULL);
    struct error err;
    OWNED_SOCKET_PAIR pair = NO_SOCKET_PAIR;
    assert_true(socket_pair_open(&pair, SOCK_SEQPACKET, &err));
    assert_true(name_reply_send(reply, NULL, pair.ours, &err));
    return channel_receive(pair.theirs, &ipc__name_reply__descriptor, NULL, 0, 0, &err);
}

TEST(full_reply_fits_one_packet_however_long_the_names)
{
    for (size_t name_bytes = 1; name_bytes < 20000; name_bytes *= 3) {
        g_autoptr(GArray) frames = frames_of(256, name_bytes);
        OWNED_MESSAGE(Ipc__NameReply) reply = fill_and_send(frames);
        assert_true(reply->n_namings > 0 && reply->namings[0]->n_lines > 0);
        assert_true(g_utf8_validate(reply->namings[0]->lines[0]->file, -1, NULL));
    }
}

TEST(answer_that_is_too_long_loses_its_innermost_frames)
{
    g_autoptr(GArray) frames = frames_of(100, 4000);
    OWNED_MESSAGE(Ipc__NameReply) reply = fill_and_send(frames);
    const Ipc__Naming *naming = reply->namings[0];
    assert_in_range(naming->n_lines, 2, 99);
    for (size_t i = 0; i < naming->n_lines; i++)
        assert_int_equal(naming->lines[i]->line, 101 - naming->n_lines + i);
}
