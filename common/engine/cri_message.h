/* cri_message.h: reads what a Kubernetes node's runtime sends. Text that is too long, or is not
 * UTF-8, reads as empty. */
#pragma once

#include "cri.pb-c.h"
#include "engine/engine_json.h"

/* It is named NAMESPACE/POD/CONTAINER, and has its pod's labels besides its own. `pod` and
 * `details` may be NULL. For message_free; NULL if it has no ID. */
Pcd__Container *cri_message_container(const Cri__Container *listed, const Cri__Pod *pod,
                                      const Cri__Details *details);

/* What containerd says has happened to a container or a sandbox, with no exit code. Fails for
 * notices of any other kind. */
bool cri_message_event(const Cri__Notice *notice, struct engine_event *event);
/* The filters that select those notices, for g_strfreev. */
char **cri_message_filters(void);
