#include "annotate/disassembly.h"

#include <string.h>

#include "base/capstone_engine.h"
#include "base/cursor.h"
#include "base/sorted.h"

enum {
    ARM64_BYTES = 4,
    UNKNOWN_ROW_BYTES = 8,
};

struct decoder {
    Pcd__Code__Machine machine;
    csh engine; /* 0 for a machine that is unknown */
    cs_insn *found;
};

static void clear_decoded(void *element)
{
    g_free(((struct decoded *)element)->text);
}

static csh open_engine(Pcd__Code__Machine machine)
{
    switch (machine) {
    case PCD__CODE__MACHINE__X86_64:
        return capstone_engine_open(CS_ARCH_X86, CS_MODE_64);
    case PCD__CODE__MACHINE__X86:
        return capstone_engine_open(CS_ARCH_X86, CS_MODE_32);
    case PCD__CODE__MACHINE__ARM64:
        return capstone_engine_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN);
    default:
        return 0;
    }
}

static void skip_x86_operand(struct cursor *c)
{
    uint8_t form = cursor_u8(c);
    unsigned mode = form >> 6;
    unsigned base = mode != 3 && (form & 7) == 4 ? cursor_u8(c) & 7 : form & 7;
    cursor_take(c, mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0, 1);
}

/* The size of the VEX or EVEX instruction here, or 0. Capstone lacks many of AVX-512, which libc's
 * string functions use, and without their sizes all that follows would be misread. */
static size_t vector_size(struct cursor c, bool is_wide)
{
    size_t left = c.left;
    uint8_t escape = cursor_u8(&c);
    uint8_t first = cursor_u8(&c);
    if ((escape != 0xc5 && escape != 0xc4 && escape != 0x62) || (!is_wide && first < 0xc0))
        return 0;
    unsigned map = escape == 0xc5 ? 1 : first & 7;
    cursor_take(&c, escape == 0xc5 ? 0 : escape == 0xc4 ? 1 : 2, 1);
    uint8_t opcode = cursor_u8(&c);
    if (map != 1 || opcode != 0x77) /* vzeroupper */
        skip_x86_operand(&c);
    if (map == 3 || (map == 1 && opcode && strchr("\x70\x71\x72\x73\xc2\xc4\xc5\xc6", opcode)))
        cursor_u8(&c);
    return c.overrun ? 0 : left - c.left;
}

static void describe(const struct decoder *d, struct decoded *out)
{
    const cs_insn *found = d->found;
    out->size = found->size;
    out->text = g_strchomp(g_strdup_printf("%s %s", found->mnemonic, found->op_str));
    if (d->machine == PCD__CODE__MACHINE__ARM64) {
        const cs_arm64_op *operand = &found->detail->arm64.operands[0];
        out->is_call = found->id == ARM64_INS_BL || found->id == ARM64_INS_BLR;
        if ((found->id == ARM64_INS_BL || found->id == ARM64_INS_B) &&
            operand->type == ARM64_OP_IMM)
            out->target = (uint64_t)operand->imm;
    } else {
        const cs_x86_op *operand = &found->detail->x86.operands[0];
        out->is_call = found->id == X86_INS_CALL;
        if ((out->is_call || cs_insn_group(d->engine, found, CS_GRP_JUMP)) &&
            operand->type == X86_OP_IMM)
            out->target = (uint64_t)operand->imm;
    }
}

static struct decoded decode(const struct decoder *d, struct cursor code, uint64_t address)
{
    struct decoded out = {.size = (uint32_t)MIN(code.left, UNKNOWN_ROW_BYTES)};
    if (!d->found)
        return out;
    size_t size = d->machine == PCD__CODE__MACHINE__ARM64
                      ? MIN(code.left, ARM64_BYTES)
                      : vector_size(code, d->machine == PCD__CODE__MACHINE__X86_64);
    out.size = (uint32_t)MAX(size, 1);
    if (cs_disasm_iter(d->engine, &code.at, &code.left, &address, d->found) &&
        (!size || d->found->size == size))
        describe(d, &out);
    return out;
}

GArray *disassembly_of(Pcd__Code__Machine machine, const GByteArray *code, uint64_t address,
                       GArray *starts)
{
    struct decoder d = {machine, open_engine(machine), NULL};
    d.found = d.engine ? cs_malloc(d.engine) : NULL;
    GArray *all = g_array_new(false, false, sizeof(struct decoded));
    g_array_set_clear_func(all, clear_decoded);
    for (uint64_t at = 0; at < code->len;) {
        /* Nothing may run over a known start, which puts right a reading that has gone astray. */
        size_t next = sorted_count_up_to(starts, at);
        uint64_t end =
            next < starts->len ? MIN(g_array_index(starts, uint64_t, next), code->len) : code->len;
        struct decoded one = decode(&d, cursor_over(code->data + at, end - at), address + at);
        one.position = at;
        at += one.size;
        g_array_append_val(all, one);
    }
    if (d.found)
        cs_free(d.found, 1);
    if (d.engine)
        cs_close(&d.engine);
    return all;
}
