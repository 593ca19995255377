#include "worker/runtimes/v8_positions.h"

enum {
    /* The first opcodes widen the operands of the next, by 2 and by 4. Two more are for debuggers.
     */
    N_PREFIXES = 4,
};

static uint64_t take_unsigned(struct cursor *c)
{
    uint64_t value = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = cursor_u8(c);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

struct v8_position v8_position_unpack(uint64_t word)
{
    bool is_external = word & 1; /* a line of V8's own source */
    return (struct v8_position){is_external ? -1 : (int64_t)(word >> 1 & 0x3fffffff) - 1,
                                (int64_t)(word >> 31 & 0xffff) - 1};
}

/* Each entry is two signed steps, with the sign in the lowest bit. That of the offset only says
 * whether a statement starts there. */
struct v8_position v8_position_at(struct cursor table, int64_t offset)
{
    uint64_t word = 0;
    for (int64_t reached = -1; table.left;) {
        reached += (int64_t)(take_unsigned(&table) >> 1 & INT32_MAX);
        uint64_t step = take_unsigned(&table);
        if (reached > offset || table.overrun)
            break;
        word += step & 1 ? ~(step >> 1) : step >> 1;
    }
    return v8_position_unpack(word);
}

/* The table has the length of the prologue, and then that of the code for each bytecode. */
int64_t v8_bytecode_at(const struct v8_build *build, struct cursor table, struct cursor bytecode,
                       uint64_t offset)
{
    size_t size = bytecode.left;
    uint64_t end = take_unsigned(&table);
    while (end <= offset && table.left && bytecode.left) {
        int64_t start = (int64_t)(size - bytecode.left);
        if ((end += take_unsigned(&table)) > offset)
            return start;
        size_t opcode = cursor_u8(&bytecode);
        size_t scale = opcode < N_PREFIXES ? 1 + opcode % 2 : 0;
        opcode = scale ? cursor_u8(&bytecode) : opcode;
        size_t length =
            opcode < build->n_opcodes ? build->opcode_bytes[scale * build->n_opcodes + opcode] : 0;
        if (!length || !cursor_take(&bytecode, length - 1, 1))
            break;
    }
    return -1;
}
