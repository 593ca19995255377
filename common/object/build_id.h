/* build_id.h: the note by which a linker tells one build of a file from another. */
#pragma once

#include <gelf.h>
#include <stdint.h>

enum {
    BUILD_ID_MIN_BYTES = 2,
    BUILD_ID_MAX_BYTES = 64,
};

/* Each gives it in hexadecimal, for g_free, or NULL if there is none of a likely size. */
char *build_id_read(Elf *elf);
char *build_id_text(const uint8_t *bytes, ssize_t size);
