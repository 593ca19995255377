#include "base/io.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

bool io_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (n < 0)
            return false;
        done += (size_t)n;
    }
    return true;
}

bool io_write_some(int fd, GByteArray *pending)
{
    ssize_t n = pending->len ? TEMP_FAILURE_RETRY(write(fd, pending->data, pending->len)) : 0;
    if (n > 0)
        g_byte_array_remove_range(pending, 0, (guint)n);
    return n >= 0 || errno == EAGAIN;
}

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(IO_MAX_FDS * sizeof(int))];
};

ssize_t io_send(int socket_fd, const void *bytes, size_t size, const int *fds, size_t n_fds)
{
    assert(n_fds <= IO_MAX_FDS);
    struct iovec body = {(void *)bytes, size};
    struct msghdr header = {.msg_iov = &body, .msg_iovlen = 1};
    union control control = {.room = {0}};
    if (n_fds) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(n_fds * sizeof *fds),
                                          .cmsg_level = SOL_SOCKET,
                                          .cmsg_type = SCM_RIGHTS};
        memcpy(control.room + CMSG_LEN(0), fds, n_fds * sizeof *fds);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(n_fds * sizeof *fds);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket_fd, &header, MSG_NOSIGNAL));
}

ssize_t io_receive(int socket_fd, void *bytes, size_t size, int *fds, size_t n_fds)
{
    for (size_t i = 0; i < n_fds; i++)
        fds[i] = -1;
    struct iovec body = {bytes, size};
    union control room;
    struct msghdr header = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof room};
    ssize_t n = recvmsg(socket_fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    struct cmsghdr *control = n < 0 ? NULL : CMSG_FIRSTHDR(&header);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS)
        return n;
    for (size_t i = 0; i < (control->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++) {
        int fd;
        memcpy(&fd, CMSG_DATA(control) + i * sizeof fd, sizeof fd);
        if (i < n_fds)
            fds[i] = fd;
        else
            close(fd);
    }
    return n;
}

char *io_read_text_at(int dir_fd, const char *path)
{
    OWNED_FD fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    char chunk[4096];
    ssize_t n;
    while ((n = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        g_string_append_len(text, chunk, n);
    return n < 0 ? NULL : g_string_free(MOVE(text), false);
}

static int is_shown(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int is_shown_folder(const struct dirent *entry)
{
    return is_shown(entry) && entry->d_type == DT_DIR;
}

static GPtrArray *list_at(int dir_fd, const char *path, int (*wanted)(const struct dirent *))
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    struct dirent **entries = NULL;
    int n = scandirat(dir_fd, path, &entries, wanted, alphasort);
    for (int i = 0; i < n; i++) {
        g_ptr_array_add(names, g_strdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

GPtrArray *io_list_at(int dir_fd, const char *path)
{
    return list_at(dir_fd, path, is_shown);
}

GPtrArray *io_list_folders_at(int dir_fd, const char *path)
{
    return list_at(dir_fd, path, is_shown_folder);
}

bool io_unix_address(const char *url, struct sockaddr_un *address, struct error *err)
{
    static const char scheme[] = "unix://";
    if (g_ascii_strncasecmp(url, scheme, strlen(scheme)) != 0 || !url[strlen(scheme)])
        return error_set(err, ERROR_USAGE, 0, "write it as unix:///path/to/socket",
                         "\"%s\" is not the address of a Unix socket", url);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t room = sizeof address->sun_path;
    if (g_strlcpy(address->sun_path, url + strlen(scheme), room) >= room)
        return error_set(err, ERROR_USAGE, 0, "use a path of at most 107 bytes",
                         "the socket path in \"%s\" is too long", url);
    return true;
}

int io_unix_connect(const struct sockaddr_un *address, int timeout_s)
{
    OWNED_FD fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval timeout = {.tv_sec = timeout_s};
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(fd, (const struct sockaddr *)address, sizeof *address) < 0)
        return -1;
    return MOVE_FD(fd);
}

bool io_has_spare_fds(unsigned count)
{
    g_autofree int *fds = g_new(int, count);
    unsigned n_open = 0;
    while (n_open < count && (fds[n_open] = dup(STDIN_FILENO)) >= 0)
        n_open++;
    for (unsigned i = 0; i < n_open; i++)
        close(fds[i]);
    return n_open == count;
}
