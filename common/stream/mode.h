/* mode.h: what a recording can measure. pcd.proto says what each mode's series hold. */
#pragma once

#include "stream/wire.h"

enum mode_kind {
    MODE_CPU,
    MODE_WALL,
    MODE_OFFCPU,
    MODE_LOCKS,
    MODE_MEMORY,
    MODE_ALLOC,
    MODE_LATENCY,
    MODE_STACKS,
};

enum {
    MODE_MAX_SERIES = 2
};

struct mode {
    enum mode_kind kind;
    const char *name;
    const char *unit;
    const char *series[MODE_MAX_SERIES]; /* those of MODE_CPU are its events */
    bool samples_cpu;
    bool follows_waits;
    bool uses_probes;
};

/* The empty name is that of MODE_CPU. NULL if there is no such mode. */
const struct mode *mode_by_name(const char *name);

/* Whether its periods are nanoseconds of a thread's time. */
static inline bool mode_measures_time(const struct mode *mode)
{
    return mode->follows_waits && mode->kind != MODE_STACKS;
}

/* Whether the rest of a request suits its mode, which must be a known one. */
bool mode_check_request(const Pcd__RecordRequest *request, struct error *err);
