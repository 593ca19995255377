/* pointer_chain.h: the return addresses that the kernel found by following frame pointers. They
 * reach memory that is not in the copy, but mean nothing until a walk is seen to meet them. */
#pragma once

#include "worker/unwind/stack_memory.h"

struct pointer_chain {
    const uint8_t *bytes; /* 64-bit addresses, the first of which is the sampled one */
    size_t length;
};

uint64_t pointer_chain_at(const struct pointer_chain *chain, size_t index);
/* The index of the address that the kernel read from the frame record at `fp`, or 0 if it cannot
 * be shown to have passed there. It set out from `first_fp`. */
size_t pointer_chain_meet(const struct pointer_chain *chain, const struct stack_memory *memory,
                          uint64_t first_fp, uint64_t fp);
/* The index that follows the only place of this return address, or 0. */
size_t pointer_chain_after(const struct pointer_chain *chain, uint64_t address);
