/* name_reply.h: the namer's reply, filled with as many answers as fit in one packet. */
#pragma once

#include "ipc/channel.h"

struct name_reply;
struct name_reply *name_reply_new(void);
void name_reply_free(struct name_reply *reply);
DEFINE_OWNED(name_reply);

/* An empty reply never is. */
bool name_reply_is_full(const struct name_reply *reply);
/* Copies an array of struct source_frame, as valid text of a bounded length. `piece` may be NULL.
 */
void name_reply_add(struct name_reply *reply, const GArray *frames, uint64_t function_offset,
                    const Ipc__Piece *piece);
/* Takes over the code. */
void name_reply_add_code(struct name_reply *reply, Ipc__PieceCode *code);
/* `problem` may be NULL. */
bool name_reply_send(const struct name_reply *reply, const char *problem, int channel,
                     struct error *err);
