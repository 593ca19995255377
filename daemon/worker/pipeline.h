/* pipeline.h: carries records from the drain to the stream: follows processes, walks stacks, has
 * them named, and cuts the result into segments. */
#pragma once

#include "worker/broker_link.h"
#include "worker/drain.h"

struct ev_loop;

struct pipeline;
/* Takes over stream_fd, and borrows the other objects. Ends the loop once the stream is whole. */
struct pipeline *pipeline_new(struct ev_loop *loop, struct broker_link *broker, struct drain *drain,
                              const Ipc__Start *start, int stream_fd);
void pipeline_free(struct pipeline *pipeline);
DEFINE_OWNED(pipeline);

/* Processes the records that have come, and the broker's notices. At a tick, be it the broker's or
 * the caller's, it also sends what there is, and gives true. */
bool pipeline_advance(struct pipeline *pipeline, bool must_tick);
/* How soon it wants to advance again even if nothing wakes it, or 0. */
uint64_t pipeline_pause_ns(const struct pipeline *pipeline);

/* Whether its mode is another than `cpu`. */
bool pipeline_traces(const struct pipeline *pipeline);
