#include "ipc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "ipc/channel.h"

static char **child_environment(void)
{
    static const char *const kept[] = {"LD_LIBRARY_PATH", "PCD_BPF_DEBUG", "ASAN_OPTIONS",
                                       "UBSAN_OPTIONS"};
    char **environment = g_new0(char *, 1);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (g_getenv(kept[i]))
            environment = g_environ_setenv(environment, kept[i], g_getenv(kept[i]), true);
    return environment;
}

static void arrange_fds(posix_spawn_file_actions_t *actions, const int *fds, int n_fds)
{
    /* By way of numbers above them all, since one's place may be another's number. */
    int spare = CHILD_FIRST_FD + n_fds;
    for (int i = 0; i < n_fds; i++)
        spare = MAX(spare, fds[i] + 1);
    for (int i = 0; i < n_fds; i++)
        posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
    for (int i = 0; i < n_fds; i++)
        posix_spawn_file_actions_adddup2(actions, spare + i, CHILD_FIRST_FD + i);
    posix_spawn_file_actions_addclosefrom_np(actions, CHILD_FIRST_FD + n_fds);
    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
}

pid_t child_start(const char *role, const char *argument, const int *fds, size_t n_fds,
                  struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    arrange_fds(&actions, fds, (int)n_fds);

    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    /* Its own session keeps a sandboxed child away from the terminal that pcd was started on. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    const char *argv[] = {"pcd", CHILD_ROLE_FLAG, role, argument, NULL};
    g_auto(GStrv) environment = child_environment();
    pid_t pid = -1;
    int failure =
        posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, (char **)argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure)
        return pid;
    error_set(err, ERROR_FAILED, failure, NULL, "pcd cannot start its %s", role);
    return -1;
}

void child_follow_parent(void)
{
    /* A parent that died before this is noticed too: every child ends when its channel does. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

bool child_report(int channel, const struct error *failure, struct error *err)
{
    OWNED_MESSAGE(Pcd__Error) error = failure ? wire_error_pack(failure) : NULL;
    Ipc__Outcome outcome = IPC__OUTCOME__INIT;
    outcome.error = error;
    return channel_send(channel, &outcome.base, NULL, 0, err);
}

bool child_await(const char *role, pid_t pid, int channel, struct error *err)
{
    OWNED_MESSAGE(Ipc__Outcome) outcome =
        channel_receive(channel, &ipc__outcome__descriptor, NULL, 0, CHANNEL_FOREVER, err);
    int status = 0;
    waitpid(pid, &status, 0);
    if (!outcome)
        return child_failed(role, status, err);
    return !outcome->error || wire_error_unpack(outcome->error, err);
}

bool child_failed(const char *role, int status, struct error *err)
{
    const char *hint = "pcd's log may say why";
    if (WIFSIGNALED(status))
        return error_set(err, ERROR_FAILED, 0, hint, "pcd's %s was ended by signal %d (%s)", role,
                         WTERMSIG(status), strsignal(WTERMSIG(status)));
    return error_set(err, ERROR_FAILED, 0, hint, "pcd's %s exited with status %d", role,
                     WEXITSTATUS(status));
}
