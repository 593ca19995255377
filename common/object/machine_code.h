/* machine_code.h: the instructions of an image, by address. Use from one thread. */
#pragma once

#include "object/elf_image.h"
#include "object/instruction.h"

struct machine_code;
/* Borrows the image, whose architecture must be a known one. */
struct machine_code *machine_code_new(const struct elf_image *image);
void machine_code_free(struct machine_code *code);
DEFINE_OWNED(machine_code);

const struct elf_image *machine_code_image(const struct machine_code *code);
/* False while decoding this image has used up its share of time. Ask before each search. */
bool machine_code_has_credit(struct machine_code *code);
bool machine_code_decode(struct machine_code *code, uint64_t address,
                         struct instruction *instruction);
/* Whether the bytes up to this address can be read as a call. */
bool machine_code_follows_call(struct machine_code *code, uint64_t address);
/* Whether the code between these addresses moves the stack pointer by fixed amounts only. */
bool machine_code_keeps_stack(struct machine_code *code, uint64_t start, uint64_t end);
