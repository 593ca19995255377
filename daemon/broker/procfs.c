#include "broker/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "ipc/child.h"

enum {
    MAX_GENERATIONS = 4096
};

int procfs_open(pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", tid);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static const char *after_key(const char *text, const char *key)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (g_str_has_prefix(line, key) && g_ascii_isspace(line[strlen(key)]))
            return line + strlen(key);
    }
    return NULL;
}

bool procfs_field(const char *text, const char *key, uint64_t *value)
{
    const char *digits = text ? after_key(text, key) : NULL;
    if (digits)
        *value = strtoull(digits, NULL, 10);
    return digits;
}

/* The last of the numbers on a line. */
static uint32_t last_number(const char *text, const char *key)
{
    const char *rest = after_key(text, key);
    const char *tab = rest ? memrchr(rest, '\t', strcspn(rest, "\n")) : NULL;
    return tab ? (uint32_t)strtoul(tab, NULL, 10) : 0;
}

bool procfs_status(int proc_fd, struct task_status *status)
{
    /* The kernel escapes newlines in the task's name, so a name cannot forge a line. */
    g_autofree char *text = io_read_text_at(proc_fd, "status");
    if (!text)
        return false;
    *status = (struct task_status){
        .tid = (pid_t)last_number(text, "Pid:"),
        .pid = (pid_t)last_number(text, "Tgid:"),
        .parent = (pid_t)last_number(text, "PPid:"),
        .inner_pid = (pid_t)last_number(text, "NStgid:"),
        .fs_uid = last_number(text, "Uid:"),
        .fs_gid = last_number(text, "Gid:"),
        .zombie = strstr(text, "\nState:\tZ") && last_number(text, "Threads:") == 1,
    };
    return status->pid > 0;
}

bool procfs_status_of(pid_t tid, struct task_status *status)
{
    OWNED_FD proc_fd = procfs_open(tid);
    return proc_fd >= 0 && procfs_status(proc_fd, status);
}

bool procfs_parse_stat(const char *text, struct task_stat *stat)
{
    /* As proc(5) numbers them. */
    enum {
        STATE = 3,
        FLAGS = 9,
        USER = 14,
        KERNEL,
        CHILDREN_USER,
        CHILDREN_KERNEL,
        START_TIME = 22,
        RESIDENT = 24,
        END_CODE = 27,
        START_STACK,
        FORKED_WITHOUT_EXEC = 0x40,
    };
    char *at = text ? strrchr(text, ')') : NULL; /* the name before it may hold anything */
    if (!at || strlen(at) < strlen(") R"))
        return false;
    stat->state = at[2];
    at += strlen(") R");
    uint64_t fields[START_STACK + 1];
    for (size_t i = STATE + 1; i <= START_STACK; i++)
        fields[i] = strtoull(at, &at, 10);
    stat->has_execed = !(fields[FLAGS] & FORKED_WITHOUT_EXEC);
    stat->user_ticks = fields[USER] + fields[CHILDREN_USER];
    stat->kernel_ticks = fields[KERNEL] + fields[CHILDREN_KERNEL];
    stat->resident_pages = fields[RESIDENT];
    stat->start_ticks = fields[START_TIME];
    stat->end_code = fields[END_CODE];
    stat->start_stack = fields[START_STACK];
    return true;
}

bool procfs_stat(int proc_fd, struct task_stat *stat)
{
    g_autofree char *text = io_read_text_at(proc_fd, "stat");
    return procfs_parse_stat(text, stat);
}

bool procfs_has_gone(int proc_fd)
{
    return fstatat(proc_fd, "stat", &(struct stat){0}, 0) < 0 &&
           (errno == ENOENT || errno == ESRCH);
}

uint64_t procfs_socket_inode(const char *line)
{
    enum {
        FIELDS_BEFORE = 6
    };
    for (int i = 0; i < FIELDS_BEFORE; i++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    return strtoull(line, NULL, 10);
}

/* It asks nothing of another filesystem, which may be hung. */
static bool is_in_our_proc(int fd)
{
    struct statx ours;
    struct statx its;
    return statx(AT_FDCWD, "/proc", 0, 0, &ours) == 0 &&
           statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &its) == 0 &&
           ours.stx_dev_major == its.stx_dev_major && ours.stx_dev_minor == its.stx_dev_minor;
}

pid_t procfs_pid_of(int pidfd)
{
    struct task_status status;
    if (is_in_our_proc(pidfd))
        return procfs_status(pidfd, &status) ? status.pid : 0;
    g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", pidfd);
    g_autofree char *text = io_read_text_at(AT_FDCWD, path);
    return text ? (pid_t)last_number(text, "Pid:") : 0;
}

int procfs_open_private(int proc_fd, const char *name, int flags)
{
    int fd = openat(proc_fd, name, flags | O_CLOEXEC);
    struct task_status owner;
    if (fd >= 0 || errno != EACCES || !procfs_status(proc_fd, &owner))
        return fd;
    gid_t own_gid = (gid_t)setfsgid(owner.fs_gid);
    uid_t own_uid = (uid_t)setfsuid(owner.fs_uid);
    fd = openat(proc_fd, name, flags | O_CLOEXEC);
    setfsuid(own_uid);
    setfsgid(own_gid);
    child_follow_parent();
    errno = EACCES;
    return fd;
}

bool procfs_has_left(const char *link, ino_t initial)
{
    g_autofree char *path = g_strconcat("/proc/self/", link, NULL);
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino != initial;
}

char *procfs_name(int proc_fd, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "task/%d/comm", tid);
    char *name = io_read_text_at(proc_fd, path);
    if (name && *name)
        name[strlen(name) - 1] = '\0';
    return name ? name : g_strdup("");
}

static GArray *list_numbers(const char *folder)
{
    GArray *numbers = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    uint64_t number;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        if (text_to_number(name, 1, INT32_MAX, &number)) {
            pid_t pid = (pid_t)number;
            g_array_append_val(numbers, pid);
        }
    }
    return numbers;
}

GArray *procfs_processes(void)
{
    return list_numbers("/proc");
}

GArray *procfs_threads(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_numbers(path);
}

GArray *procfs_family(pid_t pid)
{
    g_autoptr(GArray) all = procfs_processes();
    g_autofree pid_t *parents = g_new0(pid_t, all->len + 1);
    struct task_status status;
    for (guint i = 0; i < all->len; i++)
        if (procfs_status_of(g_array_index(all, pid_t, i), &status) && status.pid != pid)
            parents[i] = status.parent;

    GArray *family = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(family, pid);
    for (guint next = 0; next < family->len; next++)
        for (guint i = 0; i < all->len; i++)
            if (parents[i] == g_array_index(family, pid_t, next))
                g_array_append_val(family, g_array_index(all, pid_t, i));
    return family;
}

bool procfs_descends_from(pid_t pid, pid_t ancestor)
{
    struct task_status status;
    for (int i = 0; i < MAX_GENERATIONS && pid != ancestor && procfs_status_of(pid, &status); i++)
        pid = status.parent;
    return pid == ancestor;
}

long procfs_sysctl(const char *name, long otherwise)
{
    g_autofree char *path = g_strconcat("/proc/sys/kernel/", name, NULL);
    g_autofree char *text = io_read_text_at(AT_FDCWD, path);
    return text ? strtol(text, NULL, 10) : otherwise;
}
