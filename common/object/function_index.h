/* function_index.h: where functions start, by the index that a file keeps for its unwind data.
 * Stripping leaves that index in place. */
#pragma once

#include "object/elf_image.h"

struct function_index;
/* Borrows the image. A file with no .eh_frame_hdr gives an empty index. */
struct function_index *function_index_new(const struct elf_image *image);
void function_index_free(struct function_index *index);
DEFINE_OWNED(function_index);

bool function_index_find(const struct function_index *index, uint64_t address, uint64_t *start);
