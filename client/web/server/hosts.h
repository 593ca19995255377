/* hosts.h: what each --host last said of its containers. Each is asked apart from the others. */
#pragma once

#include <jansson.h>

#include "web/server/tasks.h"

struct hosts;
/* Borrows both. The tasks must be freed first. */
struct hosts *hosts_new(const struct endpoint *endpoints, size_t n_hosts, struct tasks *tasks);
void hosts_free(struct hosts *hosts);
DEFINE_OWNED(hosts);

/* Asks each host that is not being asked already. */
void hosts_refresh(struct hosts *hosts);
/* [{url, is_listing, containers, error}], with the containers of `ps --json`. */
json_t *hosts_describe(const struct hosts *hosts);
