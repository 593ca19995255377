#include "symbols/code_trace.h"

#include <string.h>

enum {
    MAX_FUNCTION_BYTES = 2048,
};

/* Such as exit, or sigreturn. */
static bool is_system_call(struct machine_code *code, uint64_t address, size_t length)
{
    static const struct {
        size_t length;
        char bytes[4];
    } calls[] = {{2, "\x0f\x05"}, {2, "\xcd\x80"}, {4, "\x01\x00\x00\xd4"}};
    char bytes[4];
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (length == calls[i].length &&
            elf_image_read(machine_code_image(code), address, bytes, length) &&
            memcmp(bytes, calls[i].bytes, length) == 0)
            return true;
    return false;
}

bool code_trace_reaches(struct machine_code *code, uint64_t entry, uint64_t address)
{
    if (address - entry >= MAX_FUNCTION_BYTES)
        return false;
    bool is_reached[MAX_FUNCTION_BYTES] = {true};
    uint64_t furthest = 0;
    for (uint64_t at = 0; at <= address - entry; at++) {
        struct instruction step;
        if (!is_reached[at] || !machine_code_decode(code, entry + at, &step))
            continue;
        if (address - entry < at + step.length)
            return true;
        uint64_t target = step.target - entry;
        if ((step.flow == FLOW_BRANCH && target < MAX_FUNCTION_BYTES) ||
            (step.flow == FLOW_JUMP && target <= furthest)) {
            is_reached[target] = true;
            furthest = MAX(furthest, target);
        }
        if (step.flow == FLOW_BRANCH ||
            (step.flow == FLOW_NEXT && !is_system_call(code, entry + at, step.length)))
            is_reached[at + step.length] = true;
    }
    return false;
}
