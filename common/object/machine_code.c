#include "object/machine_code.h"

#include "base/clock.h"
#include "object/arm64_decoder.h"
#include "object/x86_decoder.h"

enum {
    WINDOW_BYTES = 1024,
    MAX_CALL_BYTES = 8,
    MAX_SCANNED_BYTES = 4096,
    /* An instruction takes about a microsecond. So whatever a file holds, it can cost the worker
     * some seconds at first, and then a twentieth of its time. */
    MAX_CREDIT = 2 << 20,
    NS_PER_CREDIT = 20000,
};

struct machine_code {
    const struct elf_image *image;
    struct x86_decoder *x86;
    int64_t credit;
    uint64_t credited_ns;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[WINDOW_BYTES];
};

struct machine_code *machine_code_new(const struct elf_image *image)
{
    struct machine_code *code = g_new0(struct machine_code, 1);
    const struct architecture *architecture = elf_image_architecture(image);
    code->image = image;
    code->credit = MAX_CREDIT;
    code->credited_ns = clock_now_ns();
    if (architecture != &architecture_arm64)
        code->x86 = x86_decoder_new(architecture->word_bytes);
    return code;
}

void machine_code_free(struct machine_code *code)
{
    if (!code)
        return;
    x86_decoder_free(code->x86);
    g_free(code);
}

const struct elf_image *machine_code_image(const struct machine_code *code)
{
    return code->image;
}

bool machine_code_has_credit(struct machine_code *code)
{
    if (code->credit > 0)
        return true;
    uint64_t earned = (clock_now_ns() - code->credited_ns) / NS_PER_CREDIT;
    code->credited_ns += earned * NS_PER_CREDIT;
    code->credit += (int64_t)MIN(earned, MAX_CREDIT);
    return code->credit > 0;
}

static struct cursor bytes_at(struct machine_code *code, uint64_t address)
{
    uint64_t inside = address - code->window_start;
    if (inside > code->window_size || code->window_size - inside < INSTRUCTION_MAX_BYTES) {
        code->window_start = address;
        code->window_size = elf_image_read_some(code->image, address, code->window, WINDOW_BYTES);
        inside = 0;
    }
    return cursor_over(code->window + inside, code->window_size - inside);
}

bool machine_code_decode(struct machine_code *code, uint64_t address,
                         struct instruction *instruction)
{
    code->credit--;
    struct cursor bytes = bytes_at(code, address);
    if (elf_image_architecture(code->image) == &architecture_arm64)
        return arm64_decode(bytes, address, instruction);
    return code->x86 && x86_decoder_decode(code->x86, bytes, address, instruction);
}

bool machine_code_follows_call(struct machine_code *code, uint64_t address)
{
    struct instruction instruction;
    for (size_t length = MAX_CALL_BYTES; length >= 2; length--)
        if (machine_code_decode(code, address - length, &instruction) &&
            instruction.flow == FLOW_CALL && instruction.length == length)
            return true;
    return false;
}

bool machine_code_keeps_stack(struct machine_code *code, uint64_t start, uint64_t end)
{
    if (end - start > MAX_SCANNED_BYTES)
        return false;
    struct instruction instruction;
    for (uint64_t at = start; at < end; at += instruction.length) {
        if (!machine_code_decode(code, at, &instruction) ||
            instruction.clobbers & REGISTER_BIT(REGISTER_SP))
            return false;
        for (size_t i = 0; i < instruction.n_moves; i++) {
            const struct move *move = &instruction.moves[i];
            if (move->number == REGISTER_SP && move->kind != MOVE_STORE &&
                (move->kind == MOVE_LOAD || move->base != REGISTER_SP))
                return false;
        }
    }
    return true;
}
