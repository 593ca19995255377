/* registers.h: the registers of a thread. On x86-64 they are numbered as DWARF numbers them.
 * Other architectures are renumbered so that those with a role here keep their numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_LINK = 30, /* where a call on arm64 leaves its return address */
    REGISTER_COUNT = 33,
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known; /* a bit for each */
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->value[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}
