#include "worker/unwind/pointer_chain.h"

uint64_t pointer_chain_at(const struct pointer_chain *chain, size_t index)
{
    uint64_t address;
    memcpy(&address, chain->bytes + index * sizeof address, sizeof address);
    return address;
}

size_t pointer_chain_meet(const struct pointer_chain *chain, const struct stack_memory *memory,
                          uint64_t first_fp, uint64_t fp)
{
    uint64_t record = first_fp;
    for (size_t index = 1; index < chain->length; index++) {
        if (record == fp)
            return index;
        uint64_t address;
        if (!stack_memory_read(memory, record + memory->word_bytes, &address) ||
            address != pointer_chain_at(chain, index) ||
            !stack_memory_read(memory, record, &record))
            break;
    }
    return 0;
}

size_t pointer_chain_after(const struct pointer_chain *chain, uint64_t address)
{
    size_t found = 0;
    for (size_t index = 1; index < chain->length; index++) {
        if (pointer_chain_at(chain, index) != address)
            continue;
        if (found)
            return 0;
        found = index + 1;
    }
    return found;
}
