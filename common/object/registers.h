/* registers.h: the registers of x86-64, numbered as DWARF numbers them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_COUNT = 17,
    /* rbx, rbp and r12 to r15: a callee leaves these as it found them, or says where they are. */
    REGISTERS_PRESERVED = 1 << 3 | 1 << 6 | 0xf << 12,
    REGISTERS_ALL = (1 << REGISTER_COUNT) - 1,
};

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* a bit for each */
};

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->value[number];
    return true;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}
