/* crew.h: the worker and the namer of one recording, as their broker sees them. */
#pragma once

#include <ev.h>

#include "ipc/channel.h"

struct crew_callbacks {
    void (*on_query)(void *context, const Ipc__Query *query);
    /* The worker has ended. `err` is NULL if it finished the stream. */
    void (*on_exit)(void *context, const struct error *err);
    void *context;
};

struct crew;
/* Starts the worker. `loop` must be libev's default loop. */
struct crew *crew_new(struct ev_loop *loop, const Ipc__Limits *limits, int gauges,
                      struct crew_callbacks callbacks, struct error *err);
/* Kills whoever is left. */
void crew_free(struct crew *crew);
DEFINE_OWNED(crew);

/* These cannot fail: a worker that takes no messages is killed, and on_exit follows.
 * `fd` is borrowed, and -1 for none. */
void crew_send(struct crew *crew, const Ipc__ToWorker *message, int fd);
void crew_forward(struct crew *crew, const Pcd__Frame *frame);
/* It waits for the next notice, so as to wake nobody. */
void crew_forward_usage(struct crew *crew, const Pcd__Usage *usage);
/* Has the worker send what it has. */
void crew_tick(struct crew *crew);
/* Takes over the warning. */
void crew_forward_warning(struct crew *crew, Pcd__Warning *warning);
#define crew_warn(crew, ...) crew_forward_warning(crew, wire_warning_new(__VA_ARGS__))

/* Replaces the namer, and gives the worker's end of a channel to it, or -1. */
int crew_start_namer(struct crew *crew, struct error *err);
