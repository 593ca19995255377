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
    size_t word_bytes;
};

static inline bool stack_memory_read(const struct stack_memory *memory, uint64_t address,
                                     uint64_t *word)
{
    for (size_t i = 0; i < memory->n_ranges; i++) {
        const struct stack_range *range = &memory->ranges[i];
        uint64_t inside = address - range->start;
        if (range->size >= memory->word_bytes && inside <= range->size - memory->word_bytes) {
            uint32_t narrow;
            memcpy(&narrow, range->bytes + inside, sizeof narrow);
            *word = narrow;
            if (memory->word_bytes == sizeof *word)
                memcpy(word, range->bytes + inside, sizeof *word);
            return true;
        }
    }
    return false;
}
