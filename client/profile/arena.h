/* arena.h: memory for one large protobuf message, within a budget, and released all at once. */
#pragma once

#include "stream/message.h"

struct arena;
struct arena *arena_new(size_t budget_bytes);
void arena_free(struct arena *arena);
DEFINE_OWNED(arena);

ProtobufCAllocator *arena_allocator(struct arena *arena);
/* Whether it has refused a request. */
bool arena_is_spent(const struct arena *arena);
