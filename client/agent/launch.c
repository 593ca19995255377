#include "agent/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/container_exec.h"

struct launch {
    struct task_handle task;
    int channel;
    bool leads_a_group;
};

/* To the held process. */
struct release {
    char container_id[128]; /* empty: run here */
};

/* From it. A command that runs here sends none, since exec closes the channel. */
struct report {
    uint32_t pid; /* 0 for a failure */
    struct error failure;
};

static char *text_of(ProtobufCBinaryData bytes)
{
    return g_strndup(bytes.len ? (const char *)bytes.data : "", bytes.len);
}

static void run_here(char **argv, const char *workdir, struct error *err)
{
    if (*workdir && chdir(workdir) < 0) {
        error_set(err, ERROR_FAILED, errno, "give --workdir a folder that exists",
                  "cannot enter %s", workdir);
        return;
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(argv[0], argv);
    bool is_missing = errno == ENOENT;
    error_set(err, is_missing ? ERROR_NOT_FOUND : ERROR_FAILED, errno,
              is_missing ? "check its spelling and PATH"
                         : "check that it is a program that you may run",
              "cannot run %s", argv[0]);
}

G_GNUC_NORETURN static void be_held(const Pcd__Command *command, const int *stdio, int channel)
{
    if (stdio) /* so that a signal can reach all of it, as one from a terminal would */
        setsid();
    for (int fd = 0; stdio && fd <= STDERR_FILENO; fd++)
        dup2(stdio[fd], fd);
    struct release release;
    if (TEMP_FAILURE_RETRY(read(channel, &release, sizeof release)) != sizeof release ||
        !command->n_arguments)
        _exit(LAUNCH_CANNOT_RUN);

    char **argv = g_new0(char *, command->n_arguments + 1);
    for (size_t i = 0; i < command->n_arguments; i++)
        argv[i] = text_of(command->arguments[i]);
    const char *workdir = text_of(command->workdir);
    struct report report = {0};
    struct container_exec *exec = NULL;
    if (*release.container_id) {
        /* No exec will close the agent's descriptors, the other ends of our pipes among them. */
        channel = dup2(channel, STDERR_FILENO + 1);
        closefrom(channel + 1);
        exec =
            container_exec_start(release.container_id, argv, workdir, &report.pid, &report.failure);
    } else {
        run_here(argv, workdir, &report.failure);
    }
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    if (exec)
        _exit(container_exec_follow(exec));
    _exit(report.failure.kind == ERROR_NOT_FOUND ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN);
}

struct launch *launch_new(const Pcd__Command *command, const int *stdio, struct error *err)
{
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the exit status would be lost */
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    OWNED_FD ours = ends[0];
    OWNED_FD theirs = ends[1];
    if (!pid) {
        close(ours);
        be_held(command, stdio, theirs);
    }
    struct task_handle task = pid > 0 ? task_handle_open(pid) : (struct task_handle){.fd = -1};
    if (task.fd < 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "cannot start the command");
        return NULL;
    }
    return g_memdup2(&(struct launch){task, MOVE_FD(ours), stdio}, sizeof(struct launch));
}

void launch_free(struct launch *launch)
{
    if (!launch)
        return;
    close(launch->task.fd);
    close(launch->channel);
    g_free(launch);
}

const struct task_handle *launch_task(const struct launch *launch)
{
    return &launch->task;
}

bool launch_has_exited(const struct launch *launch)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)launch->task.pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           info.si_pid;
}

bool launch_release(struct launch *launch, const char *container_id, uint32_t *pid,
                    struct error *err)
{
    struct release release = {{0}};
    g_strlcpy(release.container_id, container_id ? container_id : "", sizeof release.container_id);
    struct report report;
    if (send(launch->channel, &release, sizeof release, MSG_NOSIGNAL) < 0 ||
        TEMP_FAILURE_RETRY(read(launch->channel, &report, sizeof report)) != sizeof report)
        return true;
    *pid = report.pid;
    *err = report.failure;
    return report.pid;
}

void launch_signal(const struct launch *launch, int number)
{
    kill(launch->leads_a_group ? -launch->task.pid : launch->task.pid,
         number); /* it is not yet reaped */
}

Pcd__CommandExit launch_reap(struct launch *launch)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(launch->task.pid, &status, 0));
    Pcd__CommandExit exit = PCD__COMMAND_EXIT__INIT;
    exit.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
    exit.exit_code = exit.signal ? 128 + (int)exit.signal : WEXITSTATUS(status);
    return exit;
}
