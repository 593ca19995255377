/* ring_reader.h: yields whole records from one CPU's perf ring. Use from one thread at a time. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct span {
    const uint8_t *bytes; /* may be unaligned */
    size_t size;
};

struct ring_reader;
/* Takes over fd. */
struct ring_reader *ring_reader_new(int fd, size_t data_bytes, struct error *err);
void ring_reader_free(struct ring_reader *reader);
DEFINE_OWNED(ring_reader);

int ring_reader_fd(const struct ring_reader *reader);

/* Shows the oldest record, which stays valid and in the ring until ring_reader_pop. */
bool ring_reader_peek(struct ring_reader *reader, struct span *record);
void ring_reader_pop(struct ring_reader *reader, struct span record);
