#include "broker/file_view.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "broker/errand.h"
#include "broker/perf_map_claim.h"
#include "broker/procfs.h"
#include "broker/rooted_path.h"
#include "ipc/bounds.h"
#include "ipc/child.h"

enum {
    HEAD_BYTES = 4096 /* which hold the headers and the build ID */
};

struct file_view {
    /* Both: with the root alone, volumes vanish when the container exits. */
    int namespace_fd;
    int root_fd;
    struct task_status owner;
    uint64_t hung_device; /* asked no more */
    bool search_has_hung; /* so there are no more */
    struct errand_runner runner;
    /* In the runner's child: */
    int own_fds;
    int own_root;
};

struct lookup {
    const struct file_view *view;
    int proc_fd;
    const Ipc__Query *mapping; /* NULL in a search */
};

static errand_query_fn look_up;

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
    struct file_view *view = g_new(struct file_view, 1);
    *view = (struct file_view){
        .namespace_fd = fds[0],
        .root_fd = fds[1],
        .owner = owner,
        .runner = {look_up, view, .keep = fds[1], .channel = -1},
        .own_fds = -1,
        .own_root = -1,
    };
    return view;
}

void file_view_free(struct file_view *view)
{
    if (!view)
        return;
    fd_close(&view->runner.channel);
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
    /* Without O_NONBLOCK, a lease would block us. */
    int fd = openat(lookup->view->own_fds, name, O_RDONLY | O_NONBLOCK);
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

static int find_under(int root_fd, ProtobufCBinaryData place)
{
    g_autofree char *path = g_strndup(place.len ? (const char *)place.data : "", place.len);
    return rooted_path_find(root_fd, path);
}

static bool starts_like_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic && !memcmp(magic, ELFMAG, SELFMAG);
}

static bool starts_like_jit_dump(int fd)
{
    uint32_t magic;
    return pread(fd, &magic, sizeof magic, 0) == sizeof magic && magic == JIT_DUMP_MAGIC;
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
 * own rights, and handed over only if it is a program or a jitdump. */
static int open_by_path(const struct lookup *lookup, struct error *err)
{
    /* The kernel gives some paths from the task's root and some from its namespace's. */
    OWNED_FD task_root = openat(lookup->proc_fd, "root", O_PATH | O_DIRECTORY);
    int roots[] = {task_root, lookup->view->root_fd};
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        OWNED_FD fd = open_checked(lookup, find_under(roots[i], lookup->mapping->path), err);
        if (fd >= 0 && (starts_like_elf(fd) || starts_like_jit_dump(fd)))
            return MOVE_FD(fd);
        if (fd >= 0)
            error_set(err, ERROR_MALFORMED, 0, NULL, "it is not an ELF file");
    }
    return -1;
}

static int open_mapped(const struct lookup *lookup, struct error *err)
{
    int fd = open_checked(lookup, find_in_map_files(lookup), err);
    if (fd >= 0)
        return fd;
    become_the_owner(lookup); /* who can see map_files where we, in a sidecar, cannot */
    fd = open_checked(lookup, find_in_map_files(lookup), err);
    return fd >= 0 ? fd : open_by_path(lookup, err);
}

/* Writing to a file of the image gives it new contents under the old inode, even in map_files,
 * while processes that had it mapped go on with the old. The root is as old as the container. */
static bool may_be_copied_up(const struct file_view *view, int fd)
{
    struct statfs fs;
    struct stat file;
    struct statx root = {0};
    if (fstatfs(fd, &fs) < 0 || fs.f_type != OVERLAYFS_SUPER_MAGIC || fstat(fd, &file) < 0)
        return false;
    statx(view->root_fd, "", AT_EMPTY_PATH, STATX_BTIME, &root);
    return file.st_ctim.tv_sec != root.stx_btime.tv_sec
               ? file.st_ctim.tv_sec > root.stx_btime.tv_sec
               : file.st_ctim.tv_nsec >= root.stx_btime.tv_nsec;
}

/* Where the task has the start of the mapping's file, read-only; or 0. */
static uint64_t find_head(const struct lookup *lookup)
{
    g_autoptr(FILE) maps = fdopen(procfs_open_private(lookup->proc_fd, "maps", O_RDONLY), "r");
    g_autofree char *line = NULL;
    uint64_t head = 0;
    for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
        enum {
            RANGE,
            RIGHTS,
            OFFSET,
            DEVICE,
            INODE,
            N_FIELDS
        };
        g_auto(GStrv) fields = g_strsplit(line, " ", N_FIELDS);
        uint64_t start = strtoull(line, NULL, 16);
        if (g_strv_length(fields) < N_FIELDS || start > lookup->mapping->start)
            break;
        if (strtoull(fields[INODE], NULL, 10) == lookup->mapping->inode &&
            !strtoull(fields[OFFSET], NULL, 16))
            head = strchr(fields[RIGHTS], 'w') ? 0 : start;
    }
    return head;
}

/* False too if the task's memory cannot be read. */
static bool differs_from_memory(const struct lookup *lookup, int fd)
{
    /* Before the map is read, so that an exec in between gives nothing, and not other bytes. */
    OWNED_FD memory = procfs_open_private(lookup->proc_fd, "mem", O_RDONLY);
    uint64_t head = memory >= 0 ? find_head(lookup) : 0;
    char mapped[HEAD_BYTES];
    char stored[HEAD_BYTES] = {0};
    return head && pread(memory, mapped, HEAD_BYTES, (off_t)head) == HEAD_BYTES &&
           pread(fd, stored, HEAD_BYTES, 0) >= 0 && memcmp(mapped, stored, HEAD_BYTES) != 0;
}

static void become_ourselves(void)
{
    setfsuid(geteuid());
    setfsgid(getegid());
    child_follow_parent();
}

static int open_as_mapped(const struct lookup *lookup, Ipc__Answer *answer, struct error *err)
{
    OWNED_FD fd = open_mapped(lookup, err);
    if (fd < 0 || !may_be_copied_up(lookup->view, fd))
        return MOVE_FD(fd);
    become_ourselves();
    struct task_status task;
    answer->pid =
        (uint32_t)(procfs_status(lookup->proc_fd, &task) ? task : lookup->view->owner).pid;
    if (!differs_from_memory(lookup, fd))
        return MOVE_FD(fd);
    error_set(err, ERROR_MALFORMED, 0, NULL, "it was overwritten after it was loaded");
    return -1;
}

static int open_first(const struct lookup *lookup, const Ipc__Query *search, Ipc__Answer *answer,
                      struct error *err)
{
    bool on_host = search->kind == IPC__QUERY__KIND__HOST_DEBUG_FILE;
    bool must_be_elf = search->kind != IPC__QUERY__KIND__OS_RELEASE;
    OWNED_FD task_root =
        on_host ? -1 : procfs_open_private(lookup->proc_fd, "root", O_PATH | O_DIRECTORY);
    int roots[] = {task_root, on_host ? lookup->view->own_root : lookup->view->root_fd};
    become_the_owner(lookup);
    for (uint32_t i = 0; i < MIN(search->n_places, LIMIT_PLACES); i++) {
        for (size_t j = task_root < 0; j < COUNT_OF(roots); j++) {
            OWNED_FD fd = open_checked(lookup, find_under(roots[j], search->places[i]), err);
            if (fd >= 0 && (!must_be_elf || starts_like_elf(fd))) {
                answer->place = i;
                return MOVE_FD(fd);
            }
        }
    }
    error_set(err, ERROR_NOT_FOUND, 0, NULL, "there is no such file");
    return -1;
}

static int open_perf_map(const struct lookup *lookup, struct error *err)
{
    OWNED_FD root = procfs_open_private(lookup->proc_fd, "root", O_PATH | O_DIRECTORY);
    struct perf_map_claim claim;
    if (root < 0 || !perf_map_claim_of(lookup->proc_fd, root, &claim)) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "its process had already exited");
        return -1;
    }
    become_the_owner(lookup);
    int handle = rooted_path_find(root, claim.path);
    if (handle < 0) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "there is no such file");
        return -1;
    }
    OWNED_FD fd = open_checked(lookup, handle, err);
    return fd >= 0 && perf_map_claim_holds(&claim, fd, err) ? MOVE_FD(fd) : -1;
}

static int look_up(void *context, const Ipc__Query *query, int proc_fd, Ipc__Answer *answer,
                   struct error *err)
{
    struct file_view *view = context;
    if (view->own_root < 0) {
        view->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY);
        view->own_root = open("/", O_PATH | O_DIRECTORY);
    }
    struct lookup lookup = {view, proc_fd, query->kind == IPC__QUERY__KIND__FILE ? query : NULL};
    int fd = lookup.mapping                              ? open_as_mapped(&lookup, answer, err)
             : query->kind == IPC__QUERY__KIND__PERF_MAP ? open_perf_map(&lookup, err)
                                                         : open_first(&lookup, query, answer, err);
    become_ourselves();
    return fd;
}

static int ask(struct file_view *view, int proc_fd, const Ipc__Query *query, Ipc__Answer *answer,
               struct error *err)
{
    int fd = -1;
    OWNED_MESSAGE(Ipc__Answer) given = errand_runner_ask(&view->runner, query, proc_fd, &fd, err);
    if (given) {
        answer->pid = given->pid;
        answer->place = given->place;
    }
    return fd;
}

int file_view_open(struct file_view *view, int proc_fd, const Ipc__Query *mapping,
                   Ipc__Answer *answer, struct error *err)
{
    if (mapping->kind == IPC__QUERY__KIND__PERF_MAP)
        return file_view_search(view, proc_fd, mapping, answer, err);
    if (view->hung_device && view->hung_device == mapping->device) {
        error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
        return -1;
    }
    int fd = ask(view, proc_fd, mapping, answer, err);
    if (fd < 0 && err->kind == ERROR_TIMEOUT)
        view->hung_device = mapping->device;
    return fd;
}

int file_view_search(struct file_view *view, int proc_fd, const Ipc__Query *search,
                     Ipc__Answer *answer, struct error *err)
{
    if (view->search_has_hung) {
        error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
        return -1;
    }
    int fd = ask(view, proc_fd, search, answer, err);
    view->search_has_hung = fd < 0 && err->kind == ERROR_TIMEOUT;
    return fd;
}
