/* debug_files.h: the separate debug data of a mapped file: looked for in its container, and then on
 * the host. The broker opens each candidate, and here it is checked. */
#pragma once

#include "worker/broker_link.h"

struct debug_files {
    int debug_fd; /* -1 for each that there is none of */
    int alt_fd;
    bool has_dwarf; /* in the debug file, or in the mapped one */
    char *problem;  /* why there is no debug file, where there might have been; or NULL */
};

#define NO_DEBUG_FILES ((struct debug_files){.debug_fd = -1, .alt_fd = -1})

/* `whose` has the target, the task and the view that the file at `path` came from. */
struct debug_files debug_files_find(struct broker_link *broker, const Ipc__Query *whose, int fd,
                                    const char *path);
void debug_files_close(struct debug_files *files);
