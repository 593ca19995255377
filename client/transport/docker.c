/* docker.c: docker://NAME, a pcd that runs as a container. */
#include <string.h>

#include "transport/carrier.h"

bool carrier_open_docker(struct carrier *carrier, const struct endpoint *endpoint,
                         struct error *err)
{
    const char *slashes = strstr(endpoint->url, "://");
    const char *name = slashes ? slashes + strlen("://") : "";
    if (!g_ascii_isalnum(*name))
        return error_set(err, ERROR_USAGE, 0, "write it as docker://NAME",
                         "\"%s\" names no container", endpoint->url);
    const char *argv[] = {"docker", "exec", "-i", name, "pcctl", "agent", NULL};
    return carrier_spawn(carrier, argv[0], argv, CHILD_APART | CHILD_QUIET, err);
}
