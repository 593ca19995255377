/* metrics_post.h: keeps the exporter running on the metrics' socket. */
#pragma once

#include <ev.h>

#include "ipc/channel.h"

/* Fails if the config asks for metrics that no exporter could serve. Their socket would otherwise
 * stay open with nobody to answer on it. */
bool metrics_post_check(const Ipc__Config *config, struct error *err);

struct metrics_post;
/* Borrows the page of gauges. */
struct metrics_post *metrics_post_new(struct ev_loop *loop, const Ipc__Config *config, int gauges,
                                      struct error *err);
void metrics_post_free(struct metrics_post *post);
DEFINE_OWNED(metrics_post);
