/* file_view.h: the files as a target sees them. It holds the target's mount namespace and root,
 * so it works on after the target's processes have gone, and never falls back to our own. */
#pragma once

#include "ipc/channel.h"

struct file_view;
/* Takes the view of this task. */
struct file_view *file_view_new(int proc_fd, struct error *err);
void file_view_free(struct file_view *view);
DEFINE_OWNED(file_view);

/* Opens the file of a mapping for reading, or gives -1. proc_fd is the task that mapped it, or -1
 * if it has gone. The file is always a regular one, and the very one that was mapped. */
int file_view_open(struct file_view *view, int proc_fd, const Ipc__Query *mapping,
                   struct error *err);

/* Files that are not mapped, to be looked for. */
struct file_search {
    char *const *paths; /* ends with NULL */
    bool on_host;       /* under our own root; the caller answers for the paths */
    bool must_be_elf;
};

/* Opens for reading, with the target's uid, the first path that is a regular file, and sets `found`
 * to its index; or gives -1. If proc_fd is not -1, that task's own root is tried first. */
int file_view_search(struct file_view *view, int proc_fd, const struct file_search *search,
                     uint32_t *found, struct error *err);
