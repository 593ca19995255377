/* child.h: starts one of pcd's processes, by running pcd again as `pcd --role ROLE`. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define CHILD_ROLE_FLAG "--role"

enum {
    CHILD_FIRST_FD = 3
};

/* The child gets `fds` from CHILD_FIRST_FD up, standard error, and no other descriptor; `argument`
 * unless it is NULL; and none of our environment but what the loader and the sanitizers read.
 * Gives -1 on failure. */
pid_t child_start(const char *role, const char *argument, const int *fds, size_t n_fds,
                  struct error *err);

/* To be called in the child, and again after it changes user, which makes the kernel forget. */
void child_follow_parent(void);

/* A child's last word, before it exits. `failure` is NULL for success, and may be `err`. */
bool child_report(int channel, const struct error *failure, struct error *err);
/* Waits for that word, or for the child's end without one, and reaps the child. */
bool child_await(const char *role, pid_t pid, int channel, struct error *err);

/* Turns a wait status that is not success into an error. Always yields false. */
bool child_failed(const char *role, int status, struct error *err);
