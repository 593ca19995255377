#include "worker/runtimes/x86_bytes.h"

bool x86_bytes_match(struct target_memory *memory, uint64_t address, const char *pattern)
{
    for (const char *at = pattern;; at += 3) {
        uint8_t byte;
        if (!target_memory_read(memory, address++, &byte, 1) ||
            (*at != '?' && byte != g_ascii_xdigit_value(at[0]) * 16 + g_ascii_xdigit_value(at[1])))
            return false;
        if (!at[2])
            return true;
    }
}

bool x86_bytes_follow_call(struct target_memory *memory, uint64_t address)
{
    uint8_t before[7];
    const uint8_t *end = before + sizeof before;
    if (!target_memory_read(memory, address - sizeof before, before, sizeof before))
        return false;
    /* An indirect one is ff, a ModRM byte whose middle field is 2, and up to five bytes more. */
    for (int length = 2; length <= (int)sizeof before; length++) {
        unsigned mode = end[1 - length] >> 6;
        unsigned base = end[1 - length] & 7;
        int expected =
            2 + (mode != 3 && base == 4) + (mode == 1) + 4 * (mode == 2 || (!mode && base == 5));
        if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2 && length == expected)
            return true;
    }
    return end[-5] == 0xe8;
}
