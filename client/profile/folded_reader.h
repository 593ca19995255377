/* folded_reader.h: reads folded stacks: on each line, frames joined by ";", then a weight. */
#pragma once

#include "profile/importer.h"

/* Whether the bytes begin with the mark of UTF-16, which the reader also takes. */
bool folded_reader_is_utf16(const uint8_t *bytes, size_t size);

bool folded_reader_read(struct importer *importer, const uint8_t *bytes, size_t size,
                        struct error *err);
