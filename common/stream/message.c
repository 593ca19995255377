#include "stream/message.h"

#include <stdlib.h>

/* Two bytes on the wire can cost a hundred on the heap. Honest frames stay far below this. */
enum {
    UNPACK_BUDGET_BYTES = 48 << 20
};

static void *allocate_within(void *budget, size_t size)
{
    size_t *left = budget;
    if (size > *left)
        return NULL;
    *left -= size;
    return malloc(size);
}

static void release(G_GNUC_UNUSED void *budget, void *memory)
{
    free(memory);
}

void *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     struct error *err)
{
    size_t left = UNPACK_BUDGET_BYTES;
    ProtobufCAllocator allocator = {allocate_within, release, &left};
    void *message = protobuf_c_message_unpack(type, &allocator, size, bytes);
    if (!message)
        error_set(err, ERROR_MALFORMED, 0, NULL, "a frame of %zu bytes is not a valid %s", size,
                  type->name);
    return message;
}

void *message_copy(const ProtobufCMessage *message)
{
    g_autofree uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    size_t size = protobuf_c_message_pack(message, bytes);
    void *copy = protobuf_c_message_unpack(message->descriptor, NULL, size, bytes);
    if (!copy)
        g_error("out of memory");
    return copy;
}

void message_free(void *message)
{
    if (message)
        protobuf_c_message_free_unpacked(message, NULL);
}
