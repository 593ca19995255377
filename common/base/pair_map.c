#include "base/pair_map.h"

static struct pair_map_slot *find_slot(const struct pair_map *map, uint64_t a, uint32_t b)
{
    uint64_t hash = (a ^ b * UINT64_C(0xd6e8feb86659fd93)) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t i = hash >> 32;; i++) {
        struct pair_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->value || (slot->a == a && slot->b == b))
            return slot;
    }
}

static void grow(struct pair_map *map)
{
    struct pair_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = g_new0(struct pair_map_slot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *find_slot(map, old.slots[i].a, old.slots[i].b) = old.slots[i];
    g_free(old.slots);
}

uint32_t pair_map_get(const struct pair_map *map, uint64_t a, uint32_t b)
{
    return map->capacity ? find_slot(map, a, b)->value : 0;
}

void pair_map_put(struct pair_map *map, uint64_t a, uint32_t b, uint32_t value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct pair_map_slot *slot = find_slot(map, a, b);
    map->count += !slot->value;
    *slot = (struct pair_map_slot){.a = a, .b = b, .value = value};
}

void pair_map_clear(struct pair_map *map)
{
    g_free(map->slots);
    *map = (struct pair_map){0};
}
