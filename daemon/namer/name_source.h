/* name_source.h: all that one file of a target's says about the names of its code, by offset. The
 * file may be kallsyms, an ELF file, or an archive with ELF files in it. */
#pragma once

#include "ipc/channel.h"
#include "symbols/symbolizer.h"

enum name_source_fd {
    NAME_SOURCE_FILE,
    NAME_SOURCE_DEBUG,
    NAME_SOURCE_ALT,
    NAME_SOURCE_N_FDS,
};

struct name_source;
/* Takes over the descriptors, where -1 stands for each that is absent. `shelf` is the
 * symbolizer's. */
struct name_source *name_source_new(int fds[NAME_SOURCE_N_FDS], bool kernel,
                                    size_t most_dwarf_bytes, GPtrArray *shelf, struct error *err);
void name_source_free(struct name_source *source);
DEFINE_OWNED(name_source);

/* Borrowed: that of the file itself, or of the first image found in it; or NULL. */
struct symbolizer *name_source_whole(const struct name_source *source);

/* As symbolizer_find. Where that is empty, it sets function_offset if it knows where the function
 * starts. */
GArray *name_source_find(struct name_source *source, uint64_t offset, uint64_t *function_offset);
/* As piece_around and piece_code_read. The kernel's code is never given. */
Ipc__Piece name_source_piece(struct name_source *source, uint64_t offset);
Ipc__PieceCode *name_source_code(struct name_source *source, const Ipc__Piece *piece);

/* These are as the symbolizer's. */
void name_source_stop_reading(struct name_source *source);
const char *name_source_problem(const struct name_source *source);
size_t name_source_dwarf_bytes(const struct name_source *source);
