/* host_namespaces.h: how a broker that runs in a container comes to see the host. */
#pragma once

/* Leaves the container's cgroup namespace, which hides the paths of its neighbours' cgroups, and
 * takes the host's name. Each needs the host's PID namespace and the right, and is otherwise left
 * as it is. Call it before any cgroup's path is read. */
void host_namespaces_join(void);
