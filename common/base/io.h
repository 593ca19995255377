/* io.h: whole reads and writes on descriptors. Failures leave errno set. */
#pragma once

#include <stdio.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/owned.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

bool io_write_all(int fd, const void *bytes, size_t size);

/* Writes what a non-blocking descriptor takes now, and removes that from `pending`. */
bool io_write_some(int fd, GByteArray *pending);

enum {
    IO_MAX_FDS = 3
};

/* One sendmsg or recvmsg, with descriptors. The sender keeps its own. The receiver owns `fds`,
 * where -1 stands for each that did not come, and never waits. */
ssize_t io_send(int socket_fd, const void *bytes, size_t size, const int *fds, size_t n_fds);
ssize_t io_receive(int socket_fd, void *bytes, size_t size, int *fds, size_t n_fds);

/* The text of a small file of the kernel's, to be freed with g_free, or NULL. */
char *io_read_text_at(int dir_fd, const char *path);

/* The names in a folder, in order, without those that begin with a dot. The array owns them, and
 * is empty if the folder cannot be read. */
GPtrArray *io_list_at(int dir_fd, const char *path);
GPtrArray *io_list_folders_at(int dir_fd, const char *path);

/* Reads "unix://PATH". */
bool io_unix_address(const char *url, struct sockaddr_un *address, struct error *err);

/* Gives a connected stream socket on which no call blocks for longer than timeout_s, or -1. */
int io_unix_connect(const struct sockaddr_un *address, int timeout_s);

/* Whether so many more descriptors could be opened now. Standard input must be open. */
bool io_has_spare_fds(unsigned count);
