#include "profile/arena.h"

enum {
    BLOCK_BYTES = 256 << 10,
    ALIGNMENT = sizeof(uint64_t),
};

struct arena {
    ProtobufCAllocator allocator;
    GPtrArray *blocks;
    uint8_t *next;
    size_t room;
    size_t budget_bytes;
    bool is_spent;
};

static void *allocate(void *context, size_t size)
{
    struct arena *arena = context;
    arena->is_spent |= size >= arena->budget_bytes;
    if (arena->is_spent)
        return NULL;
    size = (size / ALIGNMENT + 1) * ALIGNMENT;
    arena->budget_bytes -= MIN(size, arena->budget_bytes);
    if (size > arena->room) {
        arena->room = MAX(size, BLOCK_BYTES);
        arena->next = g_malloc(arena->room);
        g_ptr_array_add(arena->blocks, arena->next);
    }
    arena->room -= size;
    arena->next += size;
    return arena->next - size;
}

static void keep(G_GNUC_UNUSED void *context, G_GNUC_UNUSED void *memory)
{
}

struct arena *arena_new(size_t budget_bytes)
{
    struct arena *arena = g_new0(struct arena, 1);
    arena->allocator = (ProtobufCAllocator){allocate, keep, arena};
    arena->blocks = g_ptr_array_new_with_free_func(g_free);
    arena->budget_bytes = budget_bytes;
    return arena;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    g_ptr_array_unref(arena->blocks);
    g_free(arena);
}

ProtobufCAllocator *arena_allocator(struct arena *arena)
{
    return &arena->allocator;
}

bool arena_is_spent(const struct arena *arena)
{
    return arena->is_spent;
}
