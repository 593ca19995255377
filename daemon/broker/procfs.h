/* procfs.h: what /proc says about tasks. A proc_fd is a task's folder there, which stays tied to
 * that task even after its PID is used again. Lists are GArrays of pid_t. */
#pragma once

#include <sys/types.h>

#include "base/owned.h"

/* Works for any thread. Gives -1 and sets errno on failure. */
int procfs_open(pid_t tid);

/* Whether the task of this folder has been reaped, so that its number may be another's. */
bool procfs_has_gone(int proc_fd);

/* The PID that a pidfd or a folder of our /proc stands for, as we see it; 0 or less if none. */
pid_t procfs_pid_of(int pidfd);

/* From a line of net/unix; 0 from its heading. */
uint64_t procfs_socket_inode(const char *line);

/* openat in a task's folder. Without CAP_SYS_PTRACE, as in a sidecar, it asks as that task's user.
 */
int procfs_open_private(int proc_fd, const char *name, int flags);

/* The kernel gives its initial namespaces fixed inode numbers. */
#define INITIAL_UTS_NAMESPACE 0xEFFFFFFE
#define INITIAL_USER_NAMESPACE 0xEFFFFFFD
#define INITIAL_PID_NAMESPACE 0xEFFFFFFC
#define INITIAL_CGROUP_NAMESPACE 0xEFFFFFFB
/* Whether we are known to be in another than that one. `link` is such as "ns/pid". */
bool procfs_has_left(const char *link, ino_t initial);

struct task_status {
    pid_t tid;
    pid_t pid;
    pid_t parent;
    pid_t inner_pid; /* in its own PID namespace */
    uid_t fs_uid;
    gid_t fs_gid;
    bool zombie;
};

bool procfs_status(int proc_fd, struct task_status *status);
bool procfs_status_of(pid_t tid, struct task_status *status);

/* In a process's folder the times are those of all its threads, and of the children it has reaped.
 */
struct task_stat {
    char state;
    bool has_execed; /* since it was forked */
    uint64_t user_ticks;
    uint64_t kernel_ticks;
    uint64_t resident_pages;
    uint64_t start_ticks; /* since boot */
    /* Addresses, which are hidden from those who may not trace it: */
    uint64_t end_code;
    uint64_t start_stack;
};

bool procfs_stat(int proc_fd, struct task_stat *stat);
bool procfs_parse_stat(const char *text, struct task_stat *stat);

/* For g_free. Empty if the thread has gone. */
char *procfs_name(int proc_fd, pid_t tid);

GArray *procfs_processes(void);
GArray *procfs_threads(pid_t pid);
/* The process itself, then its descendants, each after its parent. */
GArray *procfs_family(pid_t pid);
bool procfs_descends_from(pid_t pid, pid_t ancestor);

/* The number after `key` at the start of a line, as in status and cpu.stat. */
bool procfs_field(const char *text, const char *key, uint64_t *value);
/* A kernel.* setting, or `otherwise`. */
long procfs_sysctl(const char *name, long otherwise);
