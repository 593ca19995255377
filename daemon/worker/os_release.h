/* os_release.h: which distribution a root's os-release file says it is. */
#pragma once

/* Such as "debian 12", for g_free; or NULL. It has only the characters that the format allows in
 * ID and VERSION_ID, all of which are safe in a shell and in a URL. */
char *os_release_distribution(int fd);
