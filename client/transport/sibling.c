#include "transport/sibling.h"

#include <sys/stat.h>

#include "base/owned.h"

char *sibling_find(const char *const *places)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    struct stat own;
    if (!self || stat(self, &own) < 0)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(self);
    for (; *places; places++) {
        g_autofree char *path = g_canonicalize_filename(*places, folder);
        struct stat file;
        /* Not a stranger's: pcctl may have been copied to /tmp, and be running as root. */
        if (lstat(path, &file) == 0 && (file.st_uid == own.st_uid || file.st_uid == 0) &&
            !S_ISDIR(file.st_mode) && access(path, X_OK) == 0)
            return MOVE(path);
    }
    return NULL;
}
