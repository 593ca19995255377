/* settings.h: pcd's command line. */
#pragma once

#include "base/error.h"
#include "base/owned.h"

struct settings {
    GPtrArray *addresses; /* borrowed strings; empty for the default */
    /* Where to look for the engine, one address to a line, best first. */
    char *engines;
    bool stdio;
    bool done; /* --help or --version has been answered */
};

struct settings *settings_new(int argc, char **argv, struct error *err);
void settings_free(struct settings *settings);
DEFINE_OWNED(settings);
