/* view_set.h: the views of one target's files, one for each mount namespace that its tasks are in.
 * A view is let go soon after the task that it was taken from has ended. */
#pragma once

#include "broker/file_view.h"

struct view_set;
struct view_set *view_set_new(void);
void view_set_free(struct view_set *set);

/* Takes the view of this task ahead of need. */
void view_set_meet(struct view_set *set, int proc_fd);
/* As file_view_open. It sets the answer's view to stand for the one that had the file. */
int view_set_open(struct view_set *set, int proc_fd, const Ipc__Query *mapping, Ipc__Answer *answer,
                  struct error *err);
/* NULL once that view has been let go. */
struct file_view *view_set_find(const struct view_set *set, uint64_t view_id);
/* To be called a few times a second. */
void view_set_sweep(struct view_set *set);
/* Whether a later sweep is due to let go of something. */
bool view_set_has_orphans(const struct view_set *set);
