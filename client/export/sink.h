/* sink.h: where a long export goes, a piece at a time, so that it is never all in memory. */
#pragma once

#include "base/owned.h"

struct sink {
    GString *text; /* append to this */
    int fd;        /* -1 to keep it all in `text` */
    int os_errno;  /* of the first write that failed */
};

/* Both give false once a write has failed, when there is no use in going on. */
bool sink_flush(struct sink *sink);
/* Flushes only if much is waiting. */
bool sink_ease(struct sink *sink);

/* Many times faster than printf. */
void sink_number(struct sink *sink, uint64_t number);
/* With up to 9 decimals, and none that is needless. */
void sink_real(struct sink *sink, double number);
/* A time, in a unit of 10^`decimals` ns. */
void sink_time(struct sink *sink, uint64_t ns, int decimals);
