/* recorder_post.h: gives the flight recorder its folder and its way to the server, and keeps it
 * running as the config says. */
#pragma once

#include <ev.h>

#include "ipc/channel.h"

struct recorder_post;
/* Borrows the page of gauges. */
struct recorder_post *recorder_post_new(struct ev_loop *loop, int gauges);
/* Lets the recorder save what is on its way. */
void recorder_post_free(struct recorder_post *post);
DEFINE_OWNED(recorder_post);

/* Opens the store that the config names. After a failure all is as it was. */
bool recorder_post_prepare(struct recorder_post *post, const Ipc__Config *config,
                           struct error *err);
/* Once the server, whose channel it borrows, has that config. It restarts the recorder only if its
 * settings have changed. */
void recorder_post_apply(struct recorder_post *post, const Ipc__Config *config, int server);

/* The folder of the store's files, borrowed, or -1 if the recorder is off. */
int recorder_post_store(const struct recorder_post *post);
