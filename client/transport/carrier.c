#include "transport/carrier.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/io.h"
#include "stream/wire.h"

enum {
    CONNECT_TIMEOUT_S = 5,
    EXIT_WAIT_MS = 2000,
    COMPLAINT_BYTES = 300,
};

static bool open_unix(struct carrier *carrier, const struct endpoint *endpoint, struct error *err)
{
    struct sockaddr_un address;
    if (!io_unix_address(endpoint->url, &address, err))
        return false;
    carrier->socket_url = endpoint->url;
    carrier->fd = io_unix_connect(&address, CONNECT_TIMEOUT_S);
    if (carrier->fd >= 0)
        return true;
    bool is_denied = errno == EACCES;
    return error_set(err, is_denied ? ERROR_DENIED : ERROR_FAILED, errno,
                     is_denied
                         ? "run pcctl with sudo, or join group pcd"
                         : "start pcd there, or leave out --host and PCD_HOST to use a private one",
                     "cannot connect to pcd at %s", address.sun_path);
}

static const struct scheme {
    const char *name;
    carrier_open_fn *open;
    bool has_agent;
} schemes[] = {
    {"unix", open_unix, false},
    {"tcp", carrier_open_tcp, false},
    {"tcp+plain", carrier_open_tcp, false},
    {"ssh", carrier_open_ssh, true},
    {"docker", carrier_open_docker, true},
    {"kubectl", carrier_open_kubectl, true},
};

static const struct scheme *scheme_of(const struct endpoint *endpoint)
{
    for (size_t i = 0; endpoint->url && i < COUNT_OF(schemes); i++)
        if (g_strcmp0(g_uri_peek_scheme(endpoint->url), schemes[i].name) == 0)
            return &schemes[i];
    return NULL;
}

bool endpoint_has_agent(const struct endpoint *endpoint)
{
    return scheme_of(endpoint) && scheme_of(endpoint)->has_agent;
}

bool carrier_open(struct carrier *carrier, const struct endpoint *endpoint, struct error *err)
{
    if (scheme_of(endpoint))
        return scheme_of(endpoint)->open(carrier, endpoint, err);
    if (endpoint->url)
        return error_set(err, ERROR_USAGE, 0,
                         "write it as unix://PATH, tcp://HOST, ssh://HOST, docker://NAME or "
                         "kubectl://NAMESPACE/POD",
                         "\"%s\" is not the address of a pcd", endpoint->url);
    /* The second is the self socket, which is all that a container may have. */
    static const char *const defaults[] = {WIRE_DEFAULT_ADDRESS, WIRE_SELF_ADDRESS};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        if (open_unix(carrier, &(struct endpoint){.url = defaults[i]}, err))
            return true;
        if (err->os_errno != ENOENT) /* on the host, where the self socket is of no use */
            break;
    }
    carrier->socket_errno = err->os_errno;
    return carrier_open_private(carrier, endpoint, err);
}

void carrier_close(struct carrier *carrier)
{
    SSL_free(MOVE(carrier->tls));
    g_free(MOVE(carrier->token));
    fd_close(&carrier->fd);
    fd_close(&carrier->complaints);
    /* It ends by itself once its stream is closed, and may have something to clear up first. */
    for (int ms = 0; carrier->child && !waitpid(carrier->child, NULL, WNOHANG); ms++) {
        if (ms == EXIT_WAIT_MS)
            kill(carrier->child, SIGKILL);
        g_usleep(1000);
    }
    carrier->child = 0;
}

bool carrier_spawn(struct carrier *carrier, const char *program, const char *const *argv,
                   unsigned manner, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "cannot start %s", program);
    carrier->fd = ends[0];
    OWNED_FD theirs = ends[1];

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs, STDOUT_FILENO);
    if (manner & CHILD_QUIET && (carrier->complaints = memfd_create("stderr", MFD_CLOEXEC)) >= 0)
        posix_spawn_file_actions_adddup2(&actions, carrier->complaints, STDERR_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK |
                                              (manner & CHILD_APART ? POSIX_SPAWN_SETSID : 0));
    pid_t child;
    int failure = posix_spawnp(&child, program, &actions, &attributes, (char **)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    carrier->child = failure ? 0 : child;
    return !failure || error_set(err, ERROR_FAILED, failure, "install it, or put it on PATH",
                                 "cannot start %s", program);
}

char *carrier_complaint(const struct carrier *carrier)
{
    char tail[COMPLAINT_BYTES + 1] = {0};
    off_t size = lseek(carrier->complaints, 0, SEEK_CUR);
    if (size <= 0 ||
        pread(carrier->complaints, tail, COMPLAINT_BYTES, MAX(size - COMPLAINT_BYTES, 0)) <= 0)
        return NULL;
    const char *last_line = strrchr(g_strchomp(tail), '\n');
    return *tail ? g_strdup(last_line ? last_line + 1 : tail) : NULL;
}
