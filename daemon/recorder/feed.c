#include "recorder/feed.h"

#include <sys/socket.h>

#include "stream/duplex.h"

struct feed {
    struct ev_loop *loop;
    struct feed_callbacks callbacks;
    struct duplex *stream;
    struct tape *tape;
    ev_io readable;
};

/* These few bytes always fit. A server that has gone shows at the next read. */
static void say(struct feed *feed, const Pcd__ClientFrame *frame)
{
    frame_append(duplex_unsent(feed->stream), &frame->base);
    duplex_flush(feed->stream);
}

/* Gives false at the recording's end, with `err` set if that is a failure. */
static bool take_frames(struct feed *feed, struct error *err)
{
    bool is_open = duplex_read(feed->stream);
    struct frame raw;
    enum frame_status status;
    while ((status = duplex_next(feed->stream, &raw, err)) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, raw.bytes, raw.size, err);
        if (!frame)
            return false;
        if (frame->body_case == PCD__FRAME__BODY_ERROR)
            return wire_error_unpack(frame->error, err);
        tape_add(feed->tape, frame, raw);
        feed->callbacks.hear(feed->callbacks.context, feed, frame);
        if (frame->body_case == PCD__FRAME__BODY_END)
            return false;
    }
    return status != FRAME_BAD &&
           (is_open || error_set(err, ERROR_CLOSED, 0, NULL, "the stream was cut"));
}

static void on_readable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    struct feed *feed = watcher->data;
    struct error err;
    *err.cause = '\0';
    if (take_frames(feed, &err))
        tape_flush(feed->tape);
    else
        feed->callbacks.end(feed->callbacks.context, feed, *err.cause ? &err : NULL);
}

struct feed *feed_new(struct ev_loop *loop, int server, Pcd__RecordRequest *request,
                      struct tape *tape, struct feed_callbacks callbacks, struct error *err)
{
    OWNED_SOCKET_PAIR ends = NO_SOCKET_PAIR;
    Ipc__Knock knock = IPC__KNOCK__INIT;
    if (!socket_pair_open(&ends, SOCK_STREAM, err) ||
        !channel_send(server, &knock.base, &ends.theirs, 1, err)) {
        tape_free(tape);
        return NULL;
    }
    int fd = MOVE_FD(ends.ours);
    struct feed *feed = g_new(struct feed, 1);
    *feed = (struct feed){loop, callbacks, duplex_new(fd, fd, NULL), tape, .readable.data = feed};
    ev_io_init(&feed->readable, on_readable, fd, EV_READ);
    ev_io_start(loop, &feed->readable);
    Pcd__Hello hello = PCD__HELLO__INIT;
    hello.version = WIRE_VERSION;
    say(feed, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_HELLO, hello,
                                           &hello));
    say(feed, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_RECORD,
                                           record, request));
    return feed;
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    ev_io_stop(feed->loop, &feed->readable);
    duplex_free(feed->stream);
    tape_free(feed->tape);
    g_free(feed);
}

void feed_stop(struct feed *feed)
{
    Pcd__Stop stop = PCD__STOP__INIT;
    if (feed)
        say(feed, &(Pcd__ClientFrame)WITH_BODY(pcd__client_frame, PCD__CLIENT_FRAME__BODY_STOP,
                                               stop, &stop));
}
