/* task_handle.h: a descriptor that stands for a process, even once its PID has been given to
 * another. It is a pidfd, or before Linux 5.3 the process's folder in /proc. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct task_handle {
    pid_t pid;
    int fd;        /* -1, with errno set, if there is no such process */
    bool is_pidfd; /* which becomes readable when it exits */
};

struct task_handle task_handle_open(pid_t pid);
/* Gives false, with errno set, on failure. */
bool task_handle_signal(const struct task_handle *task, int number);
