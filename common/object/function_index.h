/* function_index.h: where functions start, by a file's unwind data, which stripping leaves in
 * place, or else by its machine code. */
#pragma once

#include "object/elf_image.h"

struct function_index;
/* Borrows the image. */
struct function_index *function_index_new(const struct elf_image *image);
void function_index_free(struct function_index *index);
DEFINE_OWNED(function_index);

bool function_index_find(struct function_index *index, uint64_t address, uint64_t *start);
/* Whether that goes by the unwind data. */
bool function_index_is_sure(const struct function_index *index, uint64_t address);
/* Where the unwind data has the next function start, or 0. */
uint64_t function_index_next(const struct function_index *index, uint64_t address);
