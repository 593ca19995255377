/* x86_decoder.h: decodes the instructions of x86, in 32 or 64 bits, through capstone. */
#pragma once

#include "base/cursor.h"
#include "base/owned.h"
#include "object/instruction.h"

struct x86_decoder;
/* NULL if capstone was built without x86. */
struct x86_decoder *x86_decoder_new(unsigned word_bytes);
void x86_decoder_free(struct x86_decoder *decoder);
DEFINE_OWNED(x86_decoder);

bool x86_decoder_decode(struct x86_decoder *decoder, struct cursor code, uint64_t address,
                        struct instruction *instruction);
