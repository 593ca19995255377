/* feed.h: one recording that the recorder has asked the server for, on its way to the store. */
#pragma once

#include <ev.h>

#include "recorder/tape.h"

struct feed;

struct feed_callbacks {
    void (*hear)(void *context, struct feed *feed, const Pcd__Frame *frame);
    /* The last call, which may free the feed. `failure` is NULL if the recording ended well. */
    void (*end)(void *context, struct feed *feed, const struct error *failure);
    void *context;
};

/* `server` is the channel that takes connections. Takes over the tape, even if it fails. */
struct feed *feed_new(struct ev_loop *loop, int server, Pcd__RecordRequest *request,
                      struct tape *tape, struct feed_callbacks callbacks, struct error *err);
/* Abandons the recording, and keeps what has come. */
void feed_free(struct feed *feed);
/* Asks for the rest, and the end. */
void feed_stop(struct feed *feed);
