#include "namer/piece_code.h"

#include <string.h>

#include "base/cursor.h"
#include "base/sorted.h"

enum {
    MAX_PIECE_BYTES = 16 << 10,
    OPEN_PIECE_BYTES = 1 << 10, /* of a function whose end is unknown */
    MAX_CALLEES = 256,
    MAX_CALLEE_CHARACTERS = 96,
    MAX_CALLEE_BYTES = 32 << 10,
};

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
};

Ipc__Piece piece_around(struct symbolizer *symbolizer, uint64_t offset)
{
    Ipc__Piece piece = IPC__PIECE__INIT;
    uint64_t address;
    uint64_t start;
    uint64_t end;
    if (!symbolizer_address_of(symbolizer, offset, &address) ||
        !symbolizer_function_bounds(symbolizer, address, &start, &end) || start > address)
        return piece;
    bool has_end = end > address;
    uint64_t inside = (address - start) % (has_end ? MAX_PIECE_BYTES : OPEN_PIECE_BYTES);
    if (inside > offset)
        return piece;
    piece.offset = offset - inside;
    piece.size =
        has_end ? (uint32_t)MIN(end - address + inside, MAX_PIECE_BYTES) : OPEN_PIECE_BYTES;
    return piece;
}

static Pcd__Code__Machine machine_of(const struct elf_image *image)
{
    const struct architecture *architecture = elf_image_architecture(image);
    return architecture == &architecture_x86_64  ? PCD__CODE__MACHINE__X86_64
           : architecture == &architecture_x86   ? PCD__CODE__MACHINE__X86
           : architecture == &architecture_arm64 ? PCD__CODE__MACHINE__ARM64
                                                 : PCD__CODE__MACHINE__UNKNOWN;
}

/* Whether a direct call or jump could start here. Nothing is decoded, so on x86 it may be a part of
 * something else. That seldom leads to the start of a function, and then costs only a spare name.
 */
static bool read_branch(const Ipc__PieceCode *code, size_t at, uint64_t *target)
{
    struct cursor c = cursor_over(code->data.data + at, code->data.len - at);
    if (code->machine == PCD__CODE__MACHINE__ARM64) {
        uint32_t word = cursor_u32(&c);
        *target = code->address + at + (uint64_t)((int32_t)(word << 6) >> 4);
        return at % 4 == 0 && (word & 0x7c000000) == 0x14000000;
    }
    uint8_t opcode = cursor_u8(&c);
    if (opcode != X86_CALL && opcode != X86_JUMP && opcode != X86_SHORT_JUMP)
        return false;
    int64_t distance = opcode == X86_SHORT_JUMP ? (int8_t)cursor_u8(&c) : (int32_t)cursor_u32(&c);
    *target = code->address + code->data.len - c.left + (uint64_t)distance;
    return !c.overrun;
}

/* Rising, with repeats. */
static GArray *list_targets(const Ipc__PieceCode *code)
{
    GArray *targets = g_array_new(false, false, sizeof(uint64_t));
    for (size_t at = 0; code->machine && at < code->data.len; at++) {
        uint64_t target;
        if (read_branch(code, at, &target) &&
            (target == code->address || target - code->address >= code->data.len))
            g_array_append_val(targets, target);
    }
    g_array_sort(targets, sorted_compare);
    return targets;
}

static char *short_name(struct symbolizer *symbolizer, uint64_t address)
{
    g_autofree char *name = symbolizer_callee(symbolizer, address);
    g_autofree char *valid = name ? g_utf8_make_valid(name, -1) : NULL;
    if (!valid || g_utf8_strlen(valid, -1) <= MAX_CALLEE_CHARACTERS)
        return MOVE(valid);
    *g_utf8_offset_to_pointer(valid, MAX_CALLEE_CHARACTERS) = '\0';
    return g_strconcat(valid, "…", NULL);
}

Ipc__PieceCode *piece_code_read(struct symbolizer *symbolizer, const Ipc__Piece *piece)
{
    Ipc__PieceCode code = IPC__PIECE_CODE__INIT;
    const struct elf_image *image = symbolizer ? symbolizer_image(symbolizer) : NULL;
    if (!image || !elf_image_address_of(image, piece->offset, &code.address))
        return message_copy(&code.base);
    uint8_t bytes[MAX_PIECE_BYTES];
    code.machine = machine_of(image);
    code.data.data = bytes;
    code.data.len =
        elf_image_read_code(image, piece->offset, bytes, MIN(piece->size, sizeof bytes));

    g_autoptr(GArray) targets = list_targets(&code);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    uint64_t *all = (uint64_t *)targets->data;
    uint64_t previous = 0;
    size_t name_bytes = 0;
    for (guint i = 0; i < targets->len && names->len < MAX_CALLEES && name_bytes < MAX_CALLEE_BYTES;
         i++) {
        char *name = all[i] != previous ? short_name(symbolizer, all[i]) : NULL;
        previous = all[i];
        if (!name)
            continue;
        all[names->len] = all[i];
        name_bytes += strlen(name);
        g_ptr_array_add(names, name);
    }
    code.callee_address = all;
    code.callee_name = (char **)names->pdata;
    code.n_callee_address = code.n_callee_name = names->len;
    return message_copy(&code.base);
}
