#include "supervisor/listener.h"

#include <errno.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/io.h"

struct listener {
    struct sockaddr_un address;
    int fd;
    bool bound;
};

static bool clear_the_way(const struct sockaddr_un *address, struct error *err)
{
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0) {
        g_autofree char *folder = g_path_get_dirname(path);
        mode_t mask = umask(0); /* the socket's own mode says who may connect */
        mkdir(folder, 0755);    /* bind reports what matters */
        umask(mask);
        return true;
    }
    if (!S_ISSOCK(status.st_mode))
        return error_set(err, ERROR_FAILED, 0, "give --listen another path",
                         "%s exists and is not a socket", path);
    OWNED_FD rival = io_unix_connect(address, 1);
    if (rival >= 0)
        return error_set(err, ERROR_FAILED, 0, "stop that one, or give --listen another path",
                         "another process is listening on %s", path);
    if (errno == ECONNREFUSED)
        unlink(path);
    return true;
}

static bool bind_unix(struct listener *listener, bool is_for_all, struct error *err)
{
    const char *path = listener->address.sun_path;
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    mode_t mask = umask(is_for_all ? 0111 : 0117);
    listener->bound = listener->fd >= 0 && bind(listener->fd, (struct sockaddr *)&listener->address,
                                                sizeof listener->address) == 0;
    umask(mask);
    if (!listener->bound || listen(listener->fd, SOMAXCONN) < 0)
        return error_set(err, ERROR_FAILED, errno,
                         "run pcd as root, or give --listen a path that you may write to",
                         "cannot listen on %s", path);
    const struct group *group = geteuid() == 0 && !is_for_all ? getgrnam("pcd") : NULL;
    if (group && lchown(path, 0, group->gr_gid) < 0)
        return error_set(err, ERROR_FAILED, errno, "grant pcd CAP_CHOWN",
                         "cannot give %s to group pcd", path);
    return true;
}

static bool bind_tcp(struct listener *listener, const struct address *address, struct error *err)
{
    g_autoptr(addrinfo) found = address_resolve(address, err);
    if (!found)
        return false;
    listener->fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return (bind(listener->fd, found->ai_addr, found->ai_addrlen) == 0 &&
            listen(listener->fd, SOMAXCONN) == 0) ||
           error_set(err, ERROR_FAILED, errno,
                     "give a free port on an address of this machine; 0.0.0.0 means all",
                     "cannot listen on %s port %d", address->host, address->port);
}

struct listener *listener_new(const struct address *address, bool is_for_all, struct error *err)
{
    OWNED(listener) listener = g_new0(struct listener, 1);
    listener->fd = -1;
    listener->address = address->path;
    bool ok = address->kind == ADDRESS_UNIX
                  ? clear_the_way(&listener->address, err) && bind_unix(listener, is_for_all, err)
                  : bind_tcp(listener, address, err);
    return ok ? MOVE(listener) : NULL;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->bound)
        unlink(listener->address.sun_path);
    fd_close(&listener->fd);
    g_free(listener);
}

int listener_fd(const struct listener *listener)
{
    return listener->fd;
}
