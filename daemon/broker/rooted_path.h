/* rooted_path.h: follows a path as if a given folder were the root, whatever its links say. */
#pragma once

/* Gives an O_PATH descriptor, or -1 with errno set. */
int rooted_path_find(int root_fd, const char *path);
/* The same without the kernel's help, which came in Linux 5.6. A link of /proc's is read as text,
 * and so leads nowhere outside either. */
int rooted_path_walk(int root_fd, const char *path);
