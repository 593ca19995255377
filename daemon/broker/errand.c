#include "broker/errand.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/sorted.h"
#include "ipc/child.h"

static int compare_fds(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* A child that hangs must not keep the recording's events alive. */
static void close_the_rest(const struct errand *errand, int channel)
{
    int keep[] = {channel, errand->keep[0], errand->keep[1]};
    qsort(keep, COUNT_OF(keep), sizeof *keep, compare_fds);
    int next = STDERR_FILENO + 1;
    for (size_t i = 0; i < COUNT_OF(keep); i++) {
        if (keep[i] > next)
            close_range((unsigned)next, (unsigned)keep[i] - 1, 0);
        next = MAX(next, keep[i] + 1);
    }
    close_range((unsigned)next, ~0U, 0);
}

G_GNUC_NORETURN static void be_the_child(const struct errand *errand, int channel, size_t n_fds)
{
    child_follow_parent();
    close_the_rest(errand, channel);
    struct error err;
    int fds[CHANNEL_MAX_FDS];
    Ipc__Outcome outcome = IPC__OUTCOME__INIT;
    if (!errand->run(errand->context, fds, &err))
        outcome.error = wire_error_pack(&err);
    channel_send(channel, &outcome.base, fds, outcome.error ? 0 : n_fds, &err);
    _exit(0);
}

bool errand_run(const struct errand *errand, int *fds, size_t n_fds, struct error *err)
{
    OWNED_SOCKET_PAIR channel = NO_SOCKET_PAIR;
    if (!socket_pair_open(&channel, SOCK_SEQPACKET, err))
        return false;
    pid_t child = fork(); /* the event loop reaps it */
    if (child < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "pcd cannot fork");
    if (!child)
        be_the_child(errand, channel.theirs, n_fds);
    fd_close(&channel.theirs);

    OWNED_MESSAGE(Ipc__Outcome) outcome = channel_receive(channel.ours, &ipc__outcome__descriptor,
                                                          fds, n_fds, ERRAND_TIMEOUT_MS, err);
    if (outcome)
        return !outcome->error || wire_error_unpack(outcome->error, err);
    kill(child, SIGKILL);
    if (err->kind == ERROR_TIMEOUT)
        error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
    return false;
}
