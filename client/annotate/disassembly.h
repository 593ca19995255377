/* disassembly.h: turns untrusted machine code into instructions, whatever pcctl itself runs on. */
#pragma once

#include "stream/wire.h"

struct decoded {
    uint64_t position; /* in the code */
    uint32_t size;
    char *text;      /* NULL for bytes that cannot be decoded */
    uint64_t target; /* the address that it directly calls or jumps to, or 0 */
    bool is_call;
};

/* An array of struct decoded that owns their text, and covers each byte once, in order. `starts`
 * has the rising positions, as uint64_t, at which an instruction is known to begin. */
GArray *disassembly_of(Pcd__Code__Machine machine, const GByteArray *code, uint64_t address,
                       GArray *starts);
