/* brokers.h: the supervisor's brokers, of which none outlives its job for long. */
#pragma once

#include <ev.h>

#include "base/error.h"
#include "base/owned.h"

struct brokers;
/* `loop` is the default one, which reaps them. */
struct brokers *brokers_new(struct ev_loop *loop);
void brokers_free(struct brokers *brokers);
DEFINE_OWNED(brokers);

/* Borrows `fds`: the broker's ends of its orders and of the stream, the page of gauges, and the
 * flight recorder's store or -1. */
bool brokers_start(struct brokers *brokers, uint64_t job, const char *engines, const int fds[4],
                   struct error *err);
/* A broker ends by itself when its orders are closed. One that is stopped or stuck is killed. */
void brokers_dismiss(struct brokers *brokers, uint64_t job);
