/* recaller.h: the process that answers one request from the flight recorder's store. It is
 * sandboxed, and applies the caller's scope. */
#pragma once

#include "ipc/channel.h"

bool recaller_run(const char *limits, struct error *err);
/* Its work. It borrows the descriptors. */
bool recaller_answer(const Ipc__Recall *order, int folder, int stream, int64_t now_ns,
                     struct error *err);
