#include "object/arm64_decoder.h"

enum {
    ZERO_OR_SP = 31,
};

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return (field(word, low, width) ^ sign) - sign;
}

static unsigned register_or_sp(uint32_t word, unsigned low)
{
    return architecture_register(&architecture_arm64, field(word, low, 5));
}

static unsigned register_or_zero(uint32_t word, unsigned low)
{
    return field(word, low, 5) == ZERO_OR_SP ? NO_REGISTER : register_or_sp(word, low);
}

static void describe_flow(uint32_t word, uint64_t address, struct instruction *out)
{
    int64_t distance = 0;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        out->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        distance = signed_field(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        out->flow = FLOW_BRANCH; /* b.cond, cbz, cbnz */
        distance = signed_field(word, 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        out->flow = FLOW_BRANCH;
        distance = signed_field(word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, and their signed forms */
        unsigned operation = field(word, 21, 3);
        unsigned target = field(word, 5, 5);
        out->jump_register = (uint8_t)register_or_zero(word, 5);
        if (operation == 1)
            out->flow = FLOW_CALL;
        else if (operation == 2 && target >= REGISTER_LINK)
            out->flow = FLOW_RETURN;
        else /* stubs and tail calls go through x16 and x17 */
            out->flow = target == 16 || target == 17 ? FLOW_JUMP_BY_POINTER : FLOW_JUMP_BY_REGISTER;
        return;
    } else if ((word & 0xffe0001f) == 0xd4000001) { /* svc */
        out->clobbers = REGISTER_BIT(REGISTER_RESULT);
    } else if ((word & 0xff000000) == 0xd4000000) { /* brk, hlt */
        out->flow = FLOW_STOP;
    } else if ((word & 0xffe00000) == 0xd5200000) { /* mrs */
        out->clobbers = REGISTER_BIT(register_or_zero(word, 0));
    }
    out->target = address + (uint64_t)(distance * 4);
}

static void transfer(struct instruction *out, bool loads, bool is_whole, unsigned number,
                     unsigned base, int64_t offset)
{
    if (!loads)
        instruction_add_move(out, MOVE_STORE, is_whole ? number : NO_REGISTER, base, offset);
    else if (is_whole && number != NO_REGISTER && number != base)
        instruction_add_move(out, MOVE_LOAD, number, base, offset);
    else
        out->clobbers |= REGISTER_BIT(number);
}

static void describe_access(uint32_t word, struct instruction *out)
{
    bool is_vector = field(word, 26, 1);
    unsigned first = is_vector ? NO_REGISTER : register_or_zero(word, 0);
    unsigned base = register_or_sp(word, 5);
    int64_t offset = 0;
    unsigned indexing = 0; /* 1 adds the offset to the base after the access, and 3 before it */
    if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
        unsigned size = field(word, 30, 2);
        int64_t width = is_vector ? 4 << size : 4 << (size >> 1);
        bool loads = field(word, 22, 1);
        indexing = field(word, 23, 2);
        offset = signed_field(word, 15, 7) * width;
        int64_t at = indexing == 1 ? 0 : offset;
        transfer(out, loads, width == 8, first, base, at);
        transfer(out, loads, width == 8, is_vector ? NO_REGISTER : register_or_zero(word, 10), base,
                 at + width);
    } else if ((word & 0x3b000000) == 0x39000000) { /* ldr, str, with a scaled offset */
        transfer(out, field(word, 22, 2), field(word, 30, 2) == 3 && !field(word, 23, 1), first,
                 base, (int64_t)field(word, 10, 12) << field(word, 30, 2));
    } else if ((word & 0x3b200000) == 0x38000000) { /* the same, with a signed one */
        indexing = field(word, 10, 2);
        offset = signed_field(word, 12, 9);
        transfer(out, field(word, 22, 2), field(word, 30, 2) == 3, first, base,
                 indexing == 1 ? 0 : offset);
    } else {
        out->clobbers = REGISTER_BIT(first);
    }
    if (indexing & 1)
        instruction_add_move(out, MOVE_ADDRESS, base, base, offset);
}

static void describe_arithmetic(uint32_t word, struct instruction *out)
{
    /* Register 31 is the stack pointer only in these, and only if they leave the flags alone. */
    bool may_set_sp = (word & 0x3f800000) == 0x11000000 || (word & 0x3fe00000) == 0x0b200000 ||
                      ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);
    unsigned result = may_set_sp ? register_or_sp(word, 0) : register_or_zero(word, 0);
    if ((word & 0xbf800000) == 0x91000000) { /* add, sub */
        int64_t amount = (int64_t)field(word, 10, 12) << (12 * field(word, 22, 1));
        instruction_add_move(out, MOVE_ADDRESS, result, register_or_sp(word, 5),
                             field(word, 30, 1) ? -amount : amount);
    } else if ((word & 0xffe00000) == 0xd2800000 && result != NO_REGISTER) {
        /* This mov and the add or sub below make and drop frames of over 4 KiB. */
        instruction_add_move(out, MOVE_CONSTANT, result, result, field(word, 5, 16));
    } else if ((word & 0xbfe0ffff) == 0x8b2063ff && field(word, 16, 5) != ZERO_OR_SP) {
        instruction_add_move(out, MOVE_ADD, REGISTER_SP, register_or_zero(word, 16),
                             field(word, 30, 1) ? -1 : 1);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && result != NO_REGISTER &&
               field(word, 16, 5) != ZERO_OR_SP) { /* mov */
        instruction_add_move(out, MOVE_ADDRESS, result, register_or_zero(word, 16), 0);
    } else if ((word & 0x1fe00000) != 0x1a400000) { /* ccmp has flags where others have a result */
        out->clobbers = REGISTER_BIT(result);
    }
}

bool arm64_decode(struct cursor code, uint64_t address, struct instruction *instruction)
{
    uint32_t word = cursor_u32(&code);
    *instruction = (struct instruction){.length = sizeof word, .is_padding = word == 0xd503201f};
    if (!(word >> 16)) /* udf */
        instruction->flow = FLOW_STOP;
    else if ((word & 0x1c000000) == 0x14000000)
        describe_flow(word, address, instruction);
    else if ((word & 0x0a000000) == 0x08000000)
        describe_access(word, instruction);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        describe_arithmetic(word, instruction);
    else if ((word & 0xffa0f01f) == 0x0420501f)
        instruction->clobbers = REGISTER_BIT(REGISTER_SP); /* addvl, for SVE's registers */
    return !code.overrun && address % sizeof word == 0;
}
