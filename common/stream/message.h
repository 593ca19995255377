/* message.h: protobuf messages from a source that is not trusted. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <string.h>

#include "base/error.h"
#include "base/owned.h"

/* Unpacks within a memory budget. Free the result with message_free, or hold it in an
 * OWNED_MESSAGE. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size,
                     struct error *err);
void *message_copy(const ProtobufCMessage *message);
void message_free(void *message);

/* Borrows the text. */
static inline ProtobufCBinaryData message_bytes(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

static inline void message_free_at(void *owner)
{
    message_free(*(void **)owner);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define OWNED_MESSAGE(type) __attribute__((cleanup(message_free_at))) type *
