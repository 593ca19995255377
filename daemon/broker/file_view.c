#include "broker/file_view.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "broker/errand.h"
#include "broker/procfs.h"
#include "ipc/child.h"

struct file_view {
    /* Both: with the root alone, volumes vanish when the container exits. */
    int namespace_fd;
    int root_fd;
    struct task_status owner;
    uint64_t hung_device; /* asked no more */
    bool search_has_hung; /* so there are no more */
};

struct lookup {
    const struct file_view *view;
    int proc_fd;
    const Ipc__Query *mapping; /* NULL in a search */
    const struct file_search *search;
    uint32_t *found; /* shared with the broker */
    int own_fds;     /* our /proc/self/fd, opened while /proc is still ours */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool take_view(const void *context, int *fds, struct error *err)
{
    int proc_fd = *(const int *)context;
    fds[0] = procfs_open_private(proc_fd, "ns/mnt", O_RDONLY);
    if (fds[0] >= 0)
        fds[1] = setns(fds[0], CLONE_NEWNS) == 0
                     ? open("/", O_PATH | O_DIRECTORY)
                     : procfs_open_private(proc_fd, "root", O_PATH | O_DIRECTORY);
    return (fds[0] >= 0 && fds[1] >= 0) ||
           error_set(err, ERROR_DENIED, errno, NULL, "its mount namespace cannot be reached");
}

struct file_view *file_view_new(int proc_fd, struct error *err)
{
    struct task_status owner;
    if (!procfs_status(proc_fd, &owner)) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
        return NULL;
    }
    int fds[2];
    struct errand errand = {take_view, &proc_fd, .keep = {proc_fd, -1}};
    if (!errand_run(&errand, fds, COUNT_OF(fds), err))
        return NULL;
    struct file_view view = {.namespace_fd = fds[0], .root_fd = fds[1], .owner = owner};
    return g_memdup2(&view, sizeof view);
}

void file_view_free(struct file_view *view)
{
    if (!view)
        return;
    fd_close(&view->namespace_fd);
    fd_close(&view->root_fd);
    g_free(view);
}

static bool is_pseudo_filesystem(long type)
{
    static const long pseudo[] = {PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEBUGFS_MAGIC,
                                  TRACEFS_MAGIC,      SECURITYFS_MAGIC,    BPF_FS_MAGIC,
                                  CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, NSFS_MAGIC};
    for (size_t i = 0; i < COUNT_OF(pseudo); i++)
        if (type == pseudo[i])
            return true;
    return false;
}

/* On overlayfs and btrfs, stat and the mapping disagree about the device, and overlayfs may keep
 * a layer's number in the inode's high bits. */
static bool is_the_mapped_file(const struct stat *file, long fs_type, const Ipc__Query *mapping)
{
    if (fs_type == OVERLAYFS_SUPER_MAGIC)
        return (uint32_t)file->st_ino == (uint32_t)mapping->inode;
    return file->st_ino == mapping->inode &&
           (file->st_dev == mapping->device || fs_type == BTRFS_SUPER_MAGIC);
}

/* Takes over `handle`, an O_PATH descriptor: a FIFO or a device is never really opened. */
static int open_checked(const struct lookup *lookup, int handle, struct error *err)
{
    OWNED_FD path_fd = handle;
    struct stat file;
    struct statfs fs;
    if (path_fd < 0 || fstat(path_fd, &file) < 0 || fstatfs(path_fd, &fs) < 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "it cannot be opened");
        return -1;
    }
    if (!S_ISREG(file.st_mode) || is_pseudo_filesystem(fs.f_type) ||
        (lookup->mapping && !is_the_mapped_file(&file, fs.f_type, lookup->mapping))) {
        error_set(err, ERROR_FAILED, 0, NULL, "another file has taken its place");
        return -1;
    }
    char name[16];
    snprintf(name, sizeof name, "%d", path_fd);
    int fd = openat(lookup->own_fds, name, O_RDONLY | O_NONBLOCK); /* or a lease would block us */
    if (fd < 0)
        error_set(err, ERROR_FAILED, errno, NULL, "it cannot be opened");
    return fd;
}

/* This reaches deleted files too. The loader splits ranges, so the name may have changed. */
static int find_in_map_files(const struct lookup *lookup)
{
    g_autoptr(DIR) dir = fdopendir(openat(lookup->proc_fd, "map_files", O_RDONLY | O_DIRECTORY));
    if (!dir)
        return -1;
    uint64_t start = lookup->mapping->start;
    char range[40];
    snprintf(range, sizeof range, "%" PRIx64 "-%" PRIx64, start, lookup->mapping->end);
    int fd = openat(dirfd(dir), range, O_PATH);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        char *dash = NULL;
        if (strtoull(entry->d_name, &dash, 16) <= start && *dash == '-' &&
            start < strtoull(dash + 1, NULL, 16))
            return openat(dirfd(dir), entry->d_name, O_PATH);
    }
    return -1;
}

static int find_under(int root_fd, const char *path)
{
    struct open_how how = {.flags = O_PATH, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (fd >= 0 || errno != ENOSYS)
        return fd;
    /* Before Linux 5.6. */
    return fchdir(root_fd) == 0 && chroot(".") == 0 ? open(path, O_PATH) : -1;
}

static bool starts_like_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic && !memcmp(magic, ELFMAG, SELFMAG);
}

static void become_the_owner(const struct lookup *lookup)
{
    struct task_status user = lookup->view->owner;
    procfs_status(lookup->proc_fd, &user);
    setgroups(0, NULL);
    setfsgid(user.fs_gid);
    setfsuid(user.fs_uid);
    child_follow_parent();
}

/* Nothing but the worker's word says that this path was mapped. So it is opened with the target's
 * own rights, and handed over only if it is a program. */
static int open_by_path(const struct lookup *lookup, struct error *err)
{
    /* The kernel gives some paths from the task's root and some from its namespace's. */
    int roots[] = {openat(lookup->proc_fd, "root", O_PATH | O_DIRECTORY), lookup->view->root_fd};
    g_autofree char *path =
        g_strndup((char *)lookup->mapping->path.data, lookup->mapping->path.len);
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        OWNED_FD fd = open_checked(lookup, find_under(roots[i], path ? path : ""), err);
        if (fd >= 0 && starts_like_elf(fd))
            return MOVE_FD(fd);
        if (fd >= 0)
            error_set(err, ERROR_MALFORMED, 0, NULL, "it is not an ELF file");
    }
    return -1;
}

static bool open_mapped(const void *context, int *fds, struct error *err)
{
    struct lookup lookup = *(const struct lookup *)context;
    lookup.own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY);
    fds[0] = open_checked(&lookup, find_in_map_files(&lookup), err);
    if (fds[0] >= 0)
        return true;
    become_the_owner(&lookup); /* who can see map_files where we, in a sidecar, cannot */
    fds[0] = open_checked(&lookup, find_in_map_files(&lookup), err);
    if (fds[0] < 0)
        fds[0] = open_by_path(&lookup, err);
    return fds[0] >= 0;
}

int file_view_open(struct file_view *view, int proc_fd, const Ipc__Query *mapping,
                   struct error *err)
{
    if (view->hung_device && view->hung_device == mapping->device) {
        error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
        return -1;
    }
    struct lookup lookup = {.view = view, .proc_fd = proc_fd, .mapping = mapping};
    struct errand errand = {open_mapped, &lookup, .keep = {proc_fd, view->root_fd}};
    int fd = -1;
    if (errand_run(&errand, &fd, 1, err))
        return fd;
    if (err->kind == ERROR_TIMEOUT)
        view->hung_device = mapping->device;
    return -1;
}

static bool open_first(const void *context, int *fds, struct error *err)
{
    struct lookup lookup = *(const struct lookup *)context;
    const struct file_search *search = lookup.search;
    lookup.own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY);
    int roots[] = {
        search->on_host ? -1 : procfs_open_private(lookup.proc_fd, "root", O_PATH | O_DIRECTORY),
        search->on_host ? open("/", O_PATH | O_DIRECTORY) : lookup.view->root_fd,
    };
    become_the_owner(&lookup);
    for (uint32_t i = 0; search->paths[i]; i++) {
        for (size_t j = roots[0] < 0; j < COUNT_OF(roots); j++) {
            OWNED_FD fd = open_checked(&lookup, find_under(roots[j], search->paths[i]), err);
            if (fd >= 0 && (!search->must_be_elf || starts_like_elf(fd))) {
                *lookup.found = i;
                fds[0] = MOVE_FD(fd);
                return true;
            }
        }
    }
    return error_set(err, ERROR_NOT_FOUND, 0, NULL, "there is no such file");
}

int file_view_search(struct file_view *view, int proc_fd, const struct file_search *search,
                     uint32_t *found, struct error *err)
{
    if (view->search_has_hung) {
        error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
        return -1;
    }
    uint32_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        error_set(err, ERROR_FAILED, errno, NULL, "pcd cannot map memory");
        return -1;
    }
    struct lookup lookup = {.view = view, .proc_fd = proc_fd, .search = search, .found = shared};
    struct errand errand = {open_first, &lookup, .keep = {proc_fd, view->root_fd}};
    int fd = -1;
    if (!errand_run(&errand, &fd, 1, err))
        view->search_has_hung = err->kind == ERROR_TIMEOUT;
    *found = *shared;
    munmap(shared, sizeof *shared);
    return fd;
}
