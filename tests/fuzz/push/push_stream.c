/* push_stream.c: a recording's frames, uncompressed, on their way to parcels of each protocol. */
#include "../fuzz.h"

#include "push/packer.h"
#include "stream/frame.h"
#include "stream/message.h"

static void pack(struct packing packing, const uint8_t *data, size_t size)
{
    OWNED(packer) packer = packer_new(packing);
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    frame_reader_feed(reader, data, size);
    struct frame bytes;
    struct error err;
    while (frame_reader_next(reader, &bytes, &err) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, &err);
        if (!frame || !packer_add(packer, frame, &err))
            break;
    }
    packer_flush(packer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    g_autoptr(GArray) tags = tags_new();
    OWNED(spool) spool = spool_open(NULL, "any", UINT32_MAX, &err);
    REQUIRE(spool);
    pack((struct packing){&pyroscope_protocol, tags, spool}, data, size);
    pack((struct packing){&otlp_protocol, tags, spool}, data, size);
    struct parcel *parcel = NULL;
    for (struct spool_ticket *ticket; (ticket = spool_take(spool, false, &parcel));) {
        REQUIRE(g_str_has_prefix(parcel->body->str, "\x1f\x8b"));
        parcel_free(parcel);
        spool_remove(spool, ticket);
    }
    REQUIRE(!spool_counts(spool).damaged);
    return 0;
}
