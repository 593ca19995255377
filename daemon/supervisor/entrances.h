/* entrances.h: pcd's ways in. They are opened once: a reload changes only what each allows. */
#pragma once

#include "supervisor/settings.h"

struct entrances;
/* Takes the sockets that systemd passed, and binds the rest. */
struct entrances *entrances_new(const struct settings *settings, const Ipc__Config *config,
                                struct error *err);
void entrances_free(struct entrances *entrances);
DEFINE_OWNED(entrances);

/* Adds to `config` the listeners that no section describes, such as the default one. Fails for
 * a section that describes none. */
bool entrances_complete(const struct entrances *entrances, Ipc__Config *config, struct error *err);
bool entrances_send(const struct entrances *entrances, int server, struct error *err);
