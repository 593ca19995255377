/* piece_code.h: the machine code around a place in a file, with the names of what it calls. */
#pragma once

#include "ipc/channel.h"
#include "symbols/symbolizer.h"

/* The function that holds this offset, or part of it if it is long. Its size is 0 if unknown. */
Ipc__Piece piece_around(struct symbolizer *symbolizer, uint64_t offset);

/* For message_free. It has no data unless the piece lies in an executable segment, and packs into
 * less than 64 KiB. `symbolizer` may be NULL. */
Ipc__PieceCode *piece_code_read(struct symbolizer *symbolizer, const Ipc__Piece *piece);
