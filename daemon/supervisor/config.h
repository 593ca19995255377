/* config.h: pcd.conf. docs/daemon.md describes it. */
#pragma once

#include <stdio.h>

#include "ipc/channel.h"

#define CONFIG_SELF_LISTENER "self"

/* For message_free, with every default filled in. `file` may be NULL, for none. Errors name
 * `path` and the line. */
Ipc__Config *config_read(FILE *file, const char *path, struct error *err);

const Ipc__Listen *config_find_listener(const Ipc__Config *config, const char *name);
/* Adds one that allows everything, or the self socket if that is its name. */
Ipc__Listen *config_add_listener(Ipc__Config *config, const char *name, const char *address);
/* What a listener needs beyond its own keys: a usable certificate, and tokens. */
bool config_check_listener(const Ipc__Config *config, const Ipc__Listen *listener,
                           struct error *err);
