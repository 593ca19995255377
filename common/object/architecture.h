/* architecture.h: what an unwinder must know of each instruction set and its calling convention. */
#pragma once

#include <stddef.h>

#include "object/registers.h"

struct architecture {
    unsigned word_bytes;
    bool has_link_register; /* else a call pushes its return address */
    uint64_t preserved;     /* a callee leaves these as it found them, or says where they are */
    unsigned return_column; /* DWARF's number for the return address */
    unsigned n_registers;
    uint8_t from_dwarf[REGISTER_COUNT];
};

extern const struct architecture architecture_x86_64;
extern const struct architecture architecture_x86;
extern const struct architecture architecture_arm64;

/* Our number for one of DWARF's, or REGISTER_COUNT for a register that no sample holds. */
static inline unsigned architecture_register(const struct architecture *architecture,
                                             uint64_t dwarf_number)
{
    return dwarf_number < architecture->n_registers ? architecture->from_dwarf[dwarf_number]
                                                    : REGISTER_COUNT;
}

/* Wraps the result of arithmetic as the machine would. */
static inline uint64_t architecture_word(const struct architecture *architecture, uint64_t value)
{
    return architecture->word_bytes == sizeof(uint32_t) ? (uint32_t)value : value;
}

/* Where a saved return address leads: without the signature that pointer authentication adds. */
uint64_t architecture_code_address(const struct architecture *architecture, uint64_t pointer);
