#include "agent/task_handle.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>

#include "base/owned.h"

struct task_handle task_handle_open(pid_t pid)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0 || errno != ENOSYS)
        return (struct task_handle){pid, fd, true};
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    return (struct task_handle){pid, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), false};
}

bool task_handle_signal(const struct task_handle *task, int number)
{
    if (task->is_pidfd)
        return syscall(SYS_pidfd_send_signal, task->fd, number, NULL, 0) == 0;
    if (faccessat(task->fd, "stat", F_OK, 0) == 0)
        return kill(task->pid, number) == 0;
    errno = errno == ENOENT ? ESRCH : errno;
    return false;
}
