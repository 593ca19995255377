/* cri_watch.h: tells when the containers of a Kubernetes node are made, start, die and go.
 *
 * The CRI's own stream of events is often missing, and where it is there a second reader may take
 * events from the kubelet. So the events are the differences between the runtime's lists.
 * containerd says which container to look at, and when. Any other runtime is asked each second. */
#pragma once

#include "engine/engine.h"

struct cri_watch;
struct cri_watch *cri_watch_new(const struct sockaddr_un *address, bool is_containerd,
                                struct error *err);
void cri_watch_free(struct cri_watch *watch);
DEFINE_OWNED(cri_watch);

/* Readable when cri_watch_read has something to do. */
int cri_watch_fd(const struct cri_watch *watch);
/* Gives false when the runtime has been away for longer than a restart takes. */
bool cri_watch_read(struct cri_watch *watch, engine_event_fn *on_event, void *context);
