/* Processes and files that do not keep still. -DHOT=name names the function that works. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../spin.h"

#ifndef HOT
#define HOT hot
#endif

static volatile int forever = 1;

FRAME static void HOT(void)
{
    spin(200000);
}

/* MILLISECONDS: works until the process has used that much CPU time. */
FRAME static void work(char **arguments)
{
    long limit = strtol(arguments[0], NULL, 10) * (CLOCKS_PER_SEC / 1000);
    do
        HOT();
    while (clock() < limit);
}

/* PROGRAM...: starts them all. */
static void start_all(char **arguments)
{
    for (; *arguments; arguments++)
        if (!fork())
            _exit(execl(*arguments, *arguments, NULL));
    while (forever)
        pause();
}

static void take_turns(char **arguments, pid_t (*start)(void))
{
    for (long rounds = strtol(arguments[0], NULL, 10); rounds > 0; rounds--) {
        for (char **program = arguments + 2; *program; program++) {
            pid_t child = start();
            if (!child)
                _exit(execl(*program, *program, "work", arguments[1], NULL));
            if (child < 0 || wait(NULL) != child)
                exit(1);
        }
    }
}

/* ROUNDS MILLISECONDS PROGRAM...: has each work in turn. */
static void turns(char **arguments)
{
    take_turns(arguments, fork);
}

static pid_t fork_as_5000(void)
{
    pid_t pid = 5000;
    struct clone_args how = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
    return (pid_t)syscall(SYS_clone3, &how, sizeof how);
}

/* The same, all under one PID. */
static void turns_as_one_pid(char **arguments)
{
    take_turns(arguments, fork_as_5000);
}

/* COMMAND: runs a copy that is in no folder. */
static void from_memory(char **arguments)
{
    int copy = memfd_create("copy", MFD_CLOEXEC);
    if (sendfile(copy, open(arguments[0], O_RDONLY), NULL, 1 << 30) > 0)
        fexecve(copy, arguments, environ);
}

/* LIBRARY: loads it and works in it. */
FRAME static void in_library(char **arguments)
{
    void (*run)(void) = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_run");
    while (forever)
        run();
}

/* LIBRARY: loads it, deletes it and works in it. */
FRAME static void in_deleted_library(char **arguments)
{
    void (*run)(void) = dlsym(dlopen(arguments[0], RTLD_NOW), "plugin_run");
    for (int failed = unlink(arguments[0]); forever && !failed;)
        run();
}

/* FOLDER COMMAND: runs it with the folder as /mnt, in mount and PID namespaces of its own. */
static void nested(char **arguments)
{
    if (unshare(CLONE_NEWNS | CLONE_NEWPID) == 0 &&
        mount(arguments[0], "/mnt", NULL, MS_BIND, NULL) == 0 && !fork())
        _exit(execv(arguments[1], arguments + 1));
    wait(NULL);
}

/* FOLDER COMMAND: runs it with the folder as its root. */
static void jailed(char **arguments)
{
    if (chroot(arguments[0]) == 0)
        execv(arguments[1], arguments + 1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
    } acts[] = {
        {"all", start_all},      {"deleted-library", in_deleted_library},
        {"jailed", jailed},      {"memfd", from_memory},
        {"nested", nested},      {"one-pid", turns_as_one_pid},
        {"turns", turns},        {"work", work},
        {"library", in_library},
    };
    for (size_t i = 0; argc > 2 && i < sizeof acts / sizeof *acts; i++) {
        if (strcmp(argv[1], acts[i].name) == 0) {
            acts[i].run(argv + 2);
            return 0;
        }
    }
    return 2;
}
