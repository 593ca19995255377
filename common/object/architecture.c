#include "object/architecture.h"

const struct architecture architecture_x86_64 = {
    .word_bytes = 8,
    .preserved = 1 << 3 | 1 << REGISTER_FP | 0xf << 12, /* rbx, rbp, r12 to r15 */
    .return_column = 16,
    .n_registers = 17,
    .from_dwarf = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
};

/* Each register has the number of its 64-bit form. */
const struct architecture architecture_x86 = {
    .word_bytes = 4,
    .preserved = 1 << 3 | 1 << 4 | 1 << 5 | 1 << REGISTER_FP, /* ebx, esi, edi, ebp */
    .return_column = 8,
    .n_registers = 9,
    .from_dwarf = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5, REGISTER_PC},
};

/* x29, sp and pc change places with x6, x7 and x16. */
const struct architecture architecture_arm64 = {
    .word_bytes = 8,
    .has_link_register = true,
    .preserved = 0x3ff << 19 | 1 << REGISTER_FP, /* x19 to x29 */
    .return_column = 30,
    .n_registers = 33,
    .from_dwarf = {0,  1,  2,  3,  4,  5,  29, 31, 8,  9,  10, 11, 12, 13, 14, 15, 32,
                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 6,  30, 7,  16},
};

static uint64_t without_signature(uint64_t pointer)
{
#ifdef __aarch64__
    /* How many bits it takes depends on the kernel's configuration, so let the CPU remove it.
     * This is XPACLRI, which does nothing on a CPU that cannot sign. */
    register uint64_t link __asm__("x30") = pointer;
    __asm__("hint #7" : "+r"(link));
    return link;
#else
    return pointer & ((UINT64_C(1) << 48) - 1);
#endif
}

uint64_t architecture_code_address(const struct architecture *architecture, uint64_t pointer)
{
    return architecture == &architecture_arm64 ? without_signature(pointer) : pointer;
}
