/* stack_memory.h: the parts of a stack that were captured with a sample. */
#pragma once

#include <string.h>

#include "base/owned.h"

struct stack_range {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

struct stack_memory {
    const struct stack_range *ranges;
    size_t n_ranges;
};

static inline bool stack_memory_read(const struct stack_memory *memory, uint64_t address,
                                     uint64_t *word)
{
    for (size_t i = 0; i < memory->n_ranges; i++) {
        const struct stack_range *range = &memory->ranges[i];
        if (range->size >= sizeof *word && address - range->start <= range->size - sizeof *word) {
            memcpy(word, range->bytes + (address - range->start), sizeof *word);
            return true;
        }
    }
    return false;
}
