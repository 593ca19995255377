/* live_ring.h: yields the records of one of the BPF sampler's rings. libbpf's reader cannot leave a
 * record for later, and needs system calls that the sandbox refuses. Use from one thread at a time.
 */
#pragma once

#include "ipc/ring_reader.h"

struct live_ring;
/* Borrows fd. */
struct live_ring *live_ring_new(int fd, size_t data_bytes, struct error *err);
void live_ring_free(struct live_ring *ring);

/* Shows the oldest record, which stays valid and in the ring until live_ring_pop. It waits for one
 * that is being written, since those behind it may be due. */
bool live_ring_peek(struct live_ring *ring, struct span *record);
void live_ring_pop(struct live_ring *ring, struct span record);
