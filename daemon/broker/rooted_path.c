#include "broker/rooted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/owned.h"

enum {
    MAX_LINKS = 40, /* as the kernel allows */
    MAX_DEPTH = 256,
};

/* `..` goes back to the folder that we came through, even if ours has been moved since. */
struct walk {
    int trail[MAX_DEPTH]; /* the first is the root, and is borrowed */
    size_t depth;
    unsigned n_links;
    GString *rest;
};

static void climb_to(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->trail[walk->depth--]);
}

/* These give 0, or an errno. */
static int follow_link(struct walk *walk, int link)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(link, "", text, sizeof text);
    if (length <= 0 || ++walk->n_links > MAX_LINKS)
        return length > 0 ? ELOOP : ENOENT;
    if (*text == '/')
        climb_to(walk, 0);
    g_string_prepend_len(walk->rest, text, length);
    return 0;
}

static int step(struct walk *walk, const char *name)
{
    if (g_str_equal(name, ".."))
        climb_to(walk, walk->depth - (walk->depth > 0));
    if (!*name || g_str_equal(name, ".") || g_str_equal(name, ".."))
        return 0;
    OWNED_FD fd = openat(walk->trail[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) < 0)
        return errno;
    if (S_ISLNK(file.st_mode))
        return follow_link(walk, fd);
    if (walk->rest->len && !S_ISDIR(file.st_mode))
        return ENOTDIR;
    if (walk->depth + 1 == MAX_DEPTH)
        return ENAMETOOLONG;
    walk->trail[++walk->depth] = MOVE_FD(fd);
    return 0;
}

int rooted_path_walk(int root_fd, const char *path)
{
    g_autoptr(GString) rest = g_string_new(path);
    struct walk walk = {.trail = {root_fd}, .rest = rest};
    int failure = *path ? 0 : ENOENT;
    while (!failure && rest->len) {
        size_t start = strspn(rest->str, "/");
        size_t length = strcspn(rest->str + start, "/");
        g_autofree char *name = g_strndup(rest->str + start, length);
        g_string_erase(rest, 0, (gssize)(start + length));
        failure = step(&walk, name);
    }
    int fd = failure ? -1 : fcntl(walk.trail[walk.depth], F_DUPFD_CLOEXEC, 0);
    climb_to(&walk, 0);
    errno = failure ? failure : errno;
    return fd;
}

int rooted_path_find(int root_fd, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    /* An old engine's filter gives EPERM. EAGAIN is for a mount or a rename, anywhere, meanwhile.
     */
    bool gave_up = fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN);
    return gave_up ? rooted_path_walk(root_fd, path) : fd;
}
