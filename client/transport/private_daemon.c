#include "transport/private_daemon.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

struct private_daemon {
    pid_t pid;
};

/* Beside pcctl, in its build tree, or on PATH. */
static char *find_pcd(void)
{
    static const char *const places[] = {"pcd", "../daemon/pcd"};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    struct stat own;
    for (size_t i = 0; self && stat(self, &own) == 0 && i < COUNT_OF(places); i++) {
        g_autofree char *folder = g_path_get_dirname(self);
        g_autofree char *path = g_build_filename(folder, places[i], NULL);
        struct stat file;
        /* Not a stranger's: pcctl may have been copied to /tmp, and be running as root. */
        if (lstat(path, &file) == 0 && (file.st_uid == own.st_uid || file.st_uid == 0) &&
            !S_ISDIR(file.st_mode) && access(path, X_OK) == 0)
            return MOVE(path);
    }
    return g_find_program_in_path("pcd");
}

static int spawn(const char *path, int stdio, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stdio, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, stdio, STDOUT_FILENO);
    /* In its own session, so that Ctrl-C reaches only pcctl, which then ends the recording. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawn(pid, path, &actions, &attributes, (char *[]){"pcd", "--stdio", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

struct private_daemon *private_daemon_new(int *fd, struct error *err)
{
    g_autofree char *path = find_pcd();
    if (!path) {
        error_set(err, ERROR_NOT_FOUND, 0,
                  "install pcd beside pcctl, or name a running one with --host",
                  "no pcd is running, and none is installed");
        return NULL;
    }
    int ends[2] = {-1, -1};
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;
    OWNED_FD ours = ends[0];
    OWNED_FD theirs = ends[1];
    struct private_daemon daemon;
    failure = failure ? failure : spawn(path, theirs, &daemon.pid);
    if (failure) {
        error_set(err, ERROR_FAILED, failure, NULL, "cannot start %s", path);
        return NULL;
    }
    *fd = MOVE_FD(ours);
    return g_memdup2(&daemon, sizeof daemon);
}

void private_daemon_free(struct private_daemon *daemon)
{
    if (!daemon)
        return;
    /* One that is stuck must not hold pcctl up. Its children die with it. */
    kill(daemon->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(daemon->pid, NULL, 0));
    g_free(daemon);
}
