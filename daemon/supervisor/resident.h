/* resident.h: a child that should always run, and is started again whenever it ends. */
#pragma once

#include <ev.h>
#include <sys/types.h>

#include "base/error.h"

struct resident {
    const char *role;
    /* Gives the child, or -1. */
    pid_t (*start)(void *context, struct error *err);
    void *context;
    struct ev_loop *loop; /* the default one, which reaps it */
    ev_child exit;
    ev_timer pause;
    double pause_s;
    ev_tstamp started;
};

void resident_start(struct resident *resident);
/* Asks it to end, and waits a few seconds at most. */
void resident_stop(struct resident *resident);
