/* request.c: all that a client can send, as it arrives in pieces. */
#include "fuzz.h"

#include "ipc/bounds.h"
#include "ipc/request.h"
#include "stream/frame.h"
#include "stream/message.h"
#include "stream/wire.h"

enum {
    PIECE_BYTES = 61
};

static void check(struct frame bytes)
{
    struct error err;
    OWNED_MESSAGE(Pcd__ClientFrame) frame =
        message_unpack(&pcd__client_frame__descriptor, bytes.bytes, bytes.size, &err);
    if (!frame)
        return;
    if (frame->body_case == PCD__CLIENT_FRAME__BODY_HELLO)
        wire_check_version(frame->hello, "the client", &err);
    if (frame->body_case == PCD__CLIENT_FRAME__BODY_LIST)
        request_check_empty(&frame->list->base, &err);
    if (frame->body_case == PCD__CLIENT_FRAME__BODY_RECORD &&
        request_check_record(frame->record, &err)) {
        /* The broker checks a copy, and must agree with the server. */
        OWNED_MESSAGE(Pcd__RecordRequest) copy = message_copy(&frame->record->base);
        REQUIRE(request_check_record(copy, &err));
        REQUIRE(copy->n_targets && copy->n_targets <= LIMIT_SELECTORS);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(frame_reader) reader = frame_reader_new(WIRE_MAGIC);
    enum frame_status status = FRAME_INCOMPLETE;
    for (size_t at = 0; at < size && status != FRAME_BAD; at += PIECE_BYTES) {
        frame_reader_feed(reader, data + at, MIN(size - at, PIECE_BYTES));
        struct frame frame;
        struct error err;
        while ((status = frame_reader_next(reader, &frame, &err)) == FRAME_READY)
            check(frame);
    }
    return 0;
}
