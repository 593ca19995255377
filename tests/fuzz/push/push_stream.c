/* push_stream.c: a recording's frames, uncompressed, on their way to parcels of each protocol. */
#include "../frames.h"

#include "push/packer.h"

static bool add(void *packer, Pcd__Frame *frame, struct error *err)
{
    return packer_add(packer, frame, err);
}

static void pack(struct packing packing, const uint8_t *data, size_t size)
{
    OWNED(packer) packer = packer_new(packing);
    fuzz_frames(data, size, add, packer);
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
