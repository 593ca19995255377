#include "profile/profile_file.h"

#include <errno.h>
#include <fcntl.h>

#include "profile/loader.h"

static bool add_file(struct loader *loader, int fd, const char *name, GByteArray *frames,
                     struct error *err)
{
    return loader_read(loader, fd, frames, err) || error_prefix(err, "cannot read %s", name);
}

struct profile *profile_file_read(const char *const *paths, const char *event, GByteArray *frames,
                                  struct error *err)
{
    OWNED(profile) profile = profile_new();
    OWNED(loader) loader = loader_new(profile);
    for (; *paths; paths++) {
        OWNED_FD fd =
            g_str_equal(*paths, "-") ? dup(STDIN_FILENO) : open(*paths, O_RDONLY | O_CLOEXEC);
        if (fd < 0) {
            error_set(err, ERROR_FAILED, errno, "name a .pcprof file that `pcctl profile` wrote",
                      "cannot open %s", *paths);
            return NULL;
        }
        if (!add_file(loader, fd, *paths, frames, err))
            return NULL;
    }
    return !event || profile_show_series(profile, event, err) ? MOVE(profile) : NULL;
}

struct profile *profile_file_read_fd(int fd, const char *name, const char *event,
                                     GByteArray *frames, struct error *err)
{
    OWNED(profile) profile = profile_new();
    OWNED(loader) loader = loader_new(profile);
    return add_file(loader, fd, name, frames, err) &&
                   (!event || profile_show_series(profile, event, err))
               ? MOVE(profile)
               : NULL;
}
