/* history.h: the last part of a recording that may never end. It forgets whole segments, since
 * each can be read without the others. */
#pragma once

#include "stream/wire.h"

#define HISTORY_ALL UINT64_MAX

struct history;
/* Keeps `span_ns` of each host's frames, or as much of that as fits in `most_bytes`. */
struct history *history_new(size_t n_hosts, uint64_t span_ns, size_t most_bytes);
void history_free(struct history *history);
DEFINE_OWNED(history);

bool history_add(struct history *history, size_t host, const Pcd__Frame *frame, struct error *err);

/* The time up to which it has samples, or 0 before the first batch. */
uint64_t history_through_ns(const struct history *history);

/* Appends about the last `span_ns` as the frames of a whole recording. */
void history_replay(const struct history *history, uint64_t span_ns, GByteArray *frames);
