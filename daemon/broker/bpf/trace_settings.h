/* trace_settings.h: what the BPF programs are to follow in each mode, and what it means for a
 * thread to be blocked in each system call. */
#pragma once

#include "ipc/live_trace.h"
#include "stream/mode.h"

/* All but the layout. */
struct live_trace_settings trace_settings_of(const struct mode *mode);
