/* recording.h: serves a RecordRequest, from finding its targets to the end of its stream. */
#pragma once

#include "stream/wire.h"

/* Borrows everything. `orders` may bring a stop, and closes when the client has gone. */
bool recording_run(const Pcd__RecordRequest *request, const char *engine_addresses, int orders,
                   int stream, struct error *err);
