/* pair_map.h: maps two numbers to a nonzero number. It serves the lookups made for every frame of
 * every sample, where GHashTable would need an allocation for each key. A zeroed map is empty. */
#pragma once

#include "base/owned.h"

struct pair_map_slot {
    uint64_t a;
    uint32_t b;
    uint32_t value;
};

struct pair_map {
    struct pair_map_slot *slots;
    size_t capacity;
    size_t count;
};

/* Gives 0 for a pair that was never put. */
uint32_t pair_map_get(const struct pair_map *map, uint64_t a, uint32_t b);
void pair_map_put(struct pair_map *map, uint64_t a, uint32_t b, uint32_t value);
/* Empties the map and releases its memory. */
void pair_map_clear(struct pair_map *map);

#define OWNED_PAIR_MAP __attribute__((cleanup(pair_map_clear))) struct pair_map
