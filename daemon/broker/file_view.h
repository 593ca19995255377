/* file_view.h: the files as a target sees them. It holds the target's mount namespace and root,
 * so it works on after the target's processes have gone, and never falls back to our own. */
#pragma once

#include "ipc/channel.h"

struct file_view;
/* Takes the view of this task. */
struct file_view *file_view_new(int proc_fd, struct error *err);
void file_view_free(struct file_view *view);

/* Opens the file of a mapping for reading, or gives -1. proc_fd is the task that mapped it, or -1
 * if it has gone. The file is always a regular one, and the very one that was mapped. Where another
 * process might have other contents under the same inode, the answer is given this one's PID, and
 * such a process gets ERROR_MALFORMED. It also takes the query PERF_MAP. */
int file_view_open(struct file_view *view, int proc_fd, const Ipc__Query *mapping,
                   Ipc__Answer *answer, struct error *err);

/* For files that are not mapped. Opens for reading, with the target's uid, the first of the query's
 * places that is a regular file, and sets the answer's place; or gives -1. A debug file must be an
 * ELF file. If proc_fd is not -1, that task's own root is tried first. HOST_DEBUG_FILE looks under
 * our own root instead, and the caller answers for its places. */
int file_view_search(struct file_view *view, int proc_fd, const Ipc__Query *search,
                     Ipc__Answer *answer, struct error *err);
