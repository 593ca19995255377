/* entrances.h: pcd's ways in. They are opened once: a reload changes only what each allows. */
#pragma once

#include "supervisor/settings.h"

struct entrances;
/* Takes the sockets that systemd passed, and binds the rest. */
struct entrances *entrances_new(const struct settings *settings, const Ipc__Config *config,
                                struct error *err);
void entrances_free(struct entrances *entrances);
DEFINE_OWNED(entrances);

/* Fails for a section that describes none of them, whose scope would only seem to be in force. */
bool entrances_check(const struct entrances *entrances, const Ipc__Config *config,
                     struct error *err);
/* Adds to `config` the listeners that no section describes, such as the default one. */
void entrances_complete(const struct entrances *entrances, Ipc__Config *config);
bool entrances_send(const struct entrances *entrances, int server, struct error *err);
