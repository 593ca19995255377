/* maps_file.h: the executable mappings that /proc/PID/maps lists. */
#pragma once

#include "worker/record.h"

struct maps_entry {
    struct mapping_facts mapping;
    char *path;
};

/* Takes over fd. Gives an array of struct maps_entry, which owns their paths. */
GArray *maps_file_read(int fd);
