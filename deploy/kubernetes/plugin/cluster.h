/* cluster.h: what the plugin asks of Kubernetes, always through kubectl and with its rights. */
#pragma once

#include "invocation.h"
#include "pod_list.h"

/* The pods that the invocation names or selects, which may be none. Under --node they are taken on
 * trust, and have no `containers`. */
GPtrArray *cluster_find_pods(const struct invocation *invocation, struct error *err);
/* The pods that run pcd: on this node, or with NULL on all. */
GPtrArray *cluster_find_daemons(const struct invocation *invocation, const char *node,
                                struct error *err);
/* pcctl's address for one of them, for g_free. */
char *cluster_url(const struct invocation *invocation, const struct pod *daemon);
