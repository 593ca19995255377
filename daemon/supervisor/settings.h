/* settings.h: pcd's command line, and the config that it leads to. */
#pragma once

#include "ipc/channel.h"

/* The strings are borrowed from argv. */
struct settings {
    const char *config_path;
    GPtrArray *addresses;
    const char *self_address;
    const char *docker_host;
    bool stdio;
    bool only_checks;
    bool done; /* --help or --version has been answered */
};

struct settings *settings_new(int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
DEFINE_OWNED(settings);

/* Reads the config file afresh, and lays the flags over it. For message_free. */
Ipc__Config *settings_load(const struct settings *settings, struct error *err);
