#include "web/server/browser.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>

#include "base/text.h"

bool browser_find_user(uid_t *user)
{
    uint64_t id = geteuid();
    if (!id && g_getenv("SUDO_UID") &&
        !text_to_number(g_getenv("SUDO_UID"), 1, UINT32_MAX - 1, &id))
        return false;
    *user = (uid_t)id;
    return id && (g_getenv("DISPLAY") || g_getenv("WAYLAND_DISPLAY") || g_getenv("BROWSER"));
}

/* Root's environment may hold secrets, and lacks the way to the user's session. */
static char **environment_of(const struct passwd *account)
{
    static const char *const kept[] = {"BROWSER",
                                       "DISPLAY",
                                       "LANG",
                                       "PATH",
                                       "WAYLAND_DISPLAY",
                                       "XAUTHORITY",
                                       "XDG_CURRENT_DESKTOP"};
    char **variables = NULL;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (g_getenv(kept[i]))
            variables = g_environ_setenv(variables, kept[i], g_getenv(kept[i]), true);
    g_autofree char *runtime = g_strdup_printf("/run/user/%u", account->pw_uid);
    variables = g_environ_setenv(variables, "XDG_RUNTIME_DIR", runtime, true);
    variables = g_environ_setenv(variables, "HOME", account->pw_dir, true);
    return g_environ_setenv(variables, "USER", account->pw_name, true);
}

static bool become(uid_t user)
{
    const struct passwd *account = getpwuid(user);
    if (!account)
        return false;
    environ = environment_of(account);
    gid_t group = account->pw_gid;
    return initgroups(account->pw_name, group) == 0 && setresgid(group, group, group) == 0 &&
           setresuid(user, user, user) == 0;
}

void browser_open(uid_t user, const char *url)
{
    if (fork() != 0)
        return;
    /* It outlives us, so it must have neither our terminal nor our Ctrl-C. */
    setsid();
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    closefrom(STDERR_FILENO + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    if (chdir("/") == 0 && (user == geteuid() || become(user)))
        execlp("xdg-open", "xdg-open", url, NULL);
    _exit(1);
}
