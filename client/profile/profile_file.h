/* profile_file.h: reads saved profiles of any kind: .pcprof, folded stacks or pprof. The content
 * tells which, and the name plays no part. */
#pragma once

#include "profile/profile.h"

/* Merges the files of `paths`, which has at least one and is ended by NULL. "-" is standard input.
 * `event` picks the series to show, or is NULL. The frames of each .pcprof are appended to
 * `frames`, unless that is NULL. Gives NULL on failure. */
struct profile *profile_file_read(const char *const *paths, const char *event, GByteArray *frames,
                                  struct error *err);

/* The same for one file that is already open, from its present offset. Borrows fd. */
struct profile *profile_file_read_fd(int fd, const char *name, const char *event,
                                     GByteArray *frames, struct error *err);

/* Merges open files, one for each of `names`, which is ended by NULL. Borrows the descriptors. */
struct profile *profile_file_read_fds(const int *fds, const char *const *names, struct error *err);
