/* reply.h: frames for pcctl, on standard output. A process whose reader has gone exits. */
#pragma once

#include "stream/wire.h"

void reply_bytes(const void *bytes, size_t size);
void reply_frame(const Pcd__Frame *frame);
G_GNUC_PRINTF(3, 4) void reply_warning(const char *code, const char *hint, const char *format, ...);
