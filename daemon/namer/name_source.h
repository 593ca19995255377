/* name_source.h: all that one file says about the names of its code. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct name_source;
/* Takes over fd, which holds an ELF file, or kallsyms if `kernel`. */
struct name_source *name_source_new(int fd, bool kernel, struct error *err);
void name_source_free(struct name_source *source);
DEFINE_OWNED(name_source);

/* Gives the readable name, for g_free. Where there is none it gives NULL, and sets
 * function_offset if it knows where the function starts. */
char *name_source_find(struct name_source *source, uint64_t offset, uint64_t *function_offset);
