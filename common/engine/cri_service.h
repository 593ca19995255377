/* cri_service.h: the calls that pcd makes to a Kubernetes node's runtime. None changes anything.
 * The answers are for message_free, and nothing in them has been checked. */
#pragma once

#include <sys/un.h>

#include "cri.pb-c.h"
#include "stream/message.h"

Cri__Version *cri_ask_version(const struct sockaddr_un *address, struct error *err);
/* `id` is NULL for all of them. With one, others may come too. */
Cri__Containers *cri_ask_containers(const struct sockaddr_un *address, const char *id,
                                    struct error *err);
Cri__Pods *cri_ask_pods(const struct sockaddr_un *address, const char *id, struct error *err);
/* Its `status` is not NULL. */
Cri__Details *cri_ask_details(const struct sockaddr_un *address, const char *id, bool with_pid,
                              struct error *err);
