#include "object/x86_decoder.h"

#include "base/capstone_engine.h"

struct x86_decoder {
    csh handle;
    cs_insn *decoded;
    int64_t word;
};

#define CLASSIC(x, number)                                                                         \
    [X86_REG_R##x##X] = (number) + 1, [X86_REG_E##x##X] = (number) + 1,                            \
    [X86_REG_##x##X] = (number) + 1, [X86_REG_##x##H] = (number) + 1,                              \
    [X86_REG_##x##L] = (number) + 1
#define POINTER(x, number)                                                                         \
    [X86_REG_R##x] = (number) + 1, [X86_REG_E##x] = (number) + 1, [X86_REG_##x] = (number) + 1,    \
    [X86_REG_##x##L] = (number) + 1
#define EXTRA(number)                                                                              \
    [X86_REG_R##number] = (number) + 1, [X86_REG_R##number##D] = (number) + 1,                     \
    [X86_REG_R##number##W] = (number) + 1, [X86_REG_R##number##B] = (number) + 1

/* One more than our number for the register that each is a part of. */
static const uint8_t numbers[X86_REG_ENDING] = {
    CLASSIC(A, 0),  CLASSIC(D, 1),  CLASSIC(C, 2), CLASSIC(B, 3), POINTER(SI, 4), POINTER(DI, 5),
    POINTER(BP, 6), POINTER(SP, 7), EXTRA(8),      EXTRA(9),      EXTRA(10),      EXTRA(11),
    EXTRA(12),      EXTRA(13),      EXTRA(14),     EXTRA(15),
};

struct x86_decoder *x86_decoder_new(unsigned word_bytes)
{
    OWNED(x86_decoder) decoder = g_new0(struct x86_decoder, 1);
    decoder->word = word_bytes;
    decoder->handle = capstone_engine_open(CS_ARCH_X86, word_bytes == 8 ? CS_MODE_64 : CS_MODE_32);
    decoder->decoded = decoder->handle ? cs_malloc(decoder->handle) : NULL;
    return decoder->decoded ? MOVE(decoder) : NULL;
}

void x86_decoder_free(struct x86_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->decoded)
        cs_free(decoder->decoded, 1);
    cs_close(&decoder->handle);
    g_free(decoder);
}

static unsigned number_of(unsigned name)
{
    return name < COUNT_OF(numbers) && numbers[name] ? numbers[name] - 1U : NO_REGISTER;
}

static unsigned whole_register(const struct x86_decoder *decoder, const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG && operand->size == decoder->word ? number_of(operand->reg)
                                                                         : NO_REGISTER;
}

/* The register of an operand that is just a register and a displacement. */
static unsigned plain_base(const cs_x86_op *operand)
{
    return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment
               ? number_of(operand->mem.base)
               : NO_REGISTER;
}

static void push(const struct x86_decoder *decoder, struct instruction *out, unsigned number)
{
    instruction_add_move(out, MOVE_STORE, number, REGISTER_SP, -decoder->word);
    instruction_add_move(out, MOVE_ADDRESS, REGISTER_SP, REGISTER_SP, -decoder->word);
}

static void pop(const struct x86_decoder *decoder, struct instruction *out, unsigned number)
{
    if (number != NO_REGISTER)
        instruction_add_move(out, MOVE_LOAD, number, REGISTER_SP, 0);
    if (number != REGISTER_SP)
        instruction_add_move(out, MOVE_ADDRESS, REGISTER_SP, REGISTER_SP, decoder->word);
}

static void describe_mov(const struct x86_decoder *decoder, const cs_x86_op *operands,
                         struct instruction *out)
{
    unsigned to = whole_register(decoder, &operands[0]);
    unsigned from = whole_register(decoder, &operands[1]);
    if (to != NO_REGISTER && from != NO_REGISTER)
        instruction_add_move(out, MOVE_ADDRESS, to, from, 0);
    else if (to != NO_REGISTER && plain_base(&operands[1]) != NO_REGISTER)
        instruction_add_move(out, MOVE_LOAD, to, plain_base(&operands[1]), operands[1].mem.disp);
    else if (plain_base(&operands[0]) != NO_REGISTER)
        instruction_add_move(out, MOVE_STORE, from, plain_base(&operands[0]), operands[0].mem.disp);
}

static void describe_moves(const struct x86_decoder *decoder, struct instruction *out)
{
    const cs_x86_op *operands = decoder->decoded->detail->x86.operands;
    unsigned first = whole_register(decoder, &operands[0]);
    switch (decoder->decoded->id) {
    case X86_INS_PUSH:
    case X86_INS_PUSHFD:
    case X86_INS_PUSHFQ:
        push(decoder, out, first);
        break;
    case X86_INS_POP:
    case X86_INS_POPFD:
    case X86_INS_POPFQ:
        pop(decoder, out, first);
        break;
    case X86_INS_LEAVE:
        instruction_add_move(out, MOVE_ADDRESS, REGISTER_SP, REGISTER_FP, 0);
        pop(decoder, out, REGISTER_FP);
        break;
    case X86_INS_MOV:
        describe_mov(decoder, operands, out);
        break;
    case X86_INS_LEA:
        if (first != NO_REGISTER && plain_base(&operands[1]) != NO_REGISTER)
            instruction_add_move(out, MOVE_ADDRESS, first, plain_base(&operands[1]),
                                 operands[1].mem.disp);
        break;
    case X86_INS_ADD:
    case X86_INS_SUB:
        if (first != NO_REGISTER && operands[1].type == X86_OP_IMM) {
            int64_t amount = (int32_t)operands[1].imm;
            instruction_add_move(out, MOVE_ADDRESS, first, first,
                                 decoder->decoded->id == X86_INS_ADD ? amount : -amount);
        }
        break;
    default:
        break;
    }
}

static void describe_jump(const struct x86_decoder *decoder, const cs_x86_op *operand,
                          struct instruction *out)
{
    out->jump_register = (uint8_t)whole_register(decoder, operand);
    if (operand->type == X86_OP_IMM)
        out->flow = FLOW_JUMP;
    else if (operand->type == X86_OP_MEM && !operand->mem.index)
        out->flow = FLOW_JUMP_BY_POINTER;
    else
        out->flow = FLOW_JUMP_BY_REGISTER;
}

static void describe_flow(const struct x86_decoder *decoder, struct instruction *out)
{
    const cs_insn *decoded = decoder->decoded;
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    out->target = operand->type == X86_OP_IMM ? (uint64_t)operand->imm : 0;
    switch (decoded->id) {
    case X86_INS_CALL:
        /* 32-bit code calls its next instruction to learn its own address. */
        if (out->target == decoded->address + decoded->size)
            push(decoder, out, NO_REGISTER);
        else
            out->flow = FLOW_CALL;
        break;
    case X86_INS_RET:
        out->flow = FLOW_RETURN;
        out->pops_arguments = out->target;
        break;
    case X86_INS_JMP:
        describe_jump(decoder, operand, out);
        break;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
    case X86_INS_LJMP:
    case X86_INS_RETF:
        out->flow = FLOW_STOP;
        break;
    default:
        if (cs_insn_group(decoder->handle, decoded, CS_GRP_BRANCH_RELATIVE) ||
            cs_insn_group(decoder->handle, decoded, CS_GRP_JUMP))
            out->flow = FLOW_BRANCH;
    }
}

static uint64_t written_registers(const struct x86_decoder *decoder)
{
    /* Capstone leaves out what the kernel changes: ax, cx and r11. */
    if (decoder->decoded->id == X86_INS_SYSCALL || decoder->decoded->id == X86_INS_INT)
        return REGISTER_BIT(0) | REGISTER_BIT(2) | REGISTER_BIT(11);
    cs_regs read;
    cs_regs written;
    uint8_t n_read = 0;
    uint8_t n_written = 0;
    if (cs_regs_access(decoder->handle, decoder->decoded, read, &n_read, written, &n_written))
        return UINT64_MAX;
    uint64_t bits = 0;
    for (size_t i = 0; i < n_written; i++)
        bits |= REGISTER_BIT(number_of(written[i]));
    return bits;
}

bool x86_decoder_decode(struct x86_decoder *decoder, struct cursor code, uint64_t address,
                        struct instruction *instruction)
{
    if (!code.left ||
        !cs_disasm_iter(decoder->handle, &code.at, &code.left, &address, decoder->decoded))
        return false;
    *instruction = (struct instruction){.length = decoder->decoded->size};
    describe_flow(decoder, instruction);
    describe_moves(decoder, instruction);
    if (instruction->flow == FLOW_NEXT && !instruction->n_moves)
        instruction->clobbers = written_registers(decoder);

    /* 32-bit assemblers pad with "lea 0(%esi),%esi". */
    const struct move *move = &instruction->moves[0];
    instruction->is_padding = decoder->decoded->id == X86_INS_NOP ||
                              (instruction->n_moves == 1 && move->kind == MOVE_ADDRESS &&
                               move->number == move->base && !move->offset);
    return true;
}
