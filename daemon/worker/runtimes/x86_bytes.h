/* x86_bytes.h: knows the few x86-64 instructions by which generated code calls and returns. */
#pragma once

#include "worker/runtimes/target_memory.h"

enum {
    X86_RAX = 0,
    X86_RBX = 3,
    X86_RDI = 5,
    X86_R9 = 9,
    X86_R10 = 10,
    X86_R12 = 12,
    X86_R13 = 13,
    X86_WORD = 8,
};

/* Whether the code at an address begins like the pattern, such as "48 83 ec ??". */
bool x86_bytes_match(struct target_memory *memory, uint64_t address, const char *pattern);
/* Whether a call may end just before this address. */
bool x86_bytes_follow_call(struct target_memory *memory, uint64_t address);
