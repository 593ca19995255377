#include "broker/errand.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "ipc/child.h"

enum {
    LINGER_MS = 50
};

/* A child that hangs must not keep the recording's events alive. */
static void close_the_rest(int channel, int first, int second)
{
    int highest = MAX(channel, MAX(first, second));
    for (int fd = STDERR_FILENO + 1; fd < highest; fd++)
        if (fd != channel && fd != first && fd != second)
            close(fd);
    closefrom(highest + 1);
}

G_GNUC_NORETURN static void be_the_child(const struct errand *errand, int channel, size_t n_fds)
{
    child_follow_parent();
    close_the_rest(channel, errand->keep[0], errand->keep[1]);
    struct error err;
    int fds[CHANNEL_MAX_FDS];
    Ipc__Outcome outcome = IPC__OUTCOME__INIT;
    if (!errand->run(errand->context, fds, &err))
        outcome.error = wire_error_pack(&err);
    channel_send(channel, &outcome.base, fds, outcome.error ? 0 : n_fds, &err);
    _exit(0);
}

/* After a failure of any other kind the child has gone, and its PID may be another's. */
static void end_if_hung(pid_t child, struct error *err)
{
    if (err->kind != ERROR_TIMEOUT)
        return;
    kill(child, SIGKILL);
    error_set(err, ERROR_TIMEOUT, 0, NULL, "its filesystem does not answer");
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
    end_if_hung(child, err);
    return false;
}

static bool answer_one(const struct errand_runner *runner, int channel, int timeout_ms)
{
    struct error err;
    OWNED_FD proc_fd = -1;
    OWNED_MESSAGE(Ipc__Query) query =
        channel_receive(channel, &ipc__query__descriptor, &proc_fd, 1, timeout_ms, &err);
    if (!query)
        return false;
    Ipc__Answer answer = IPC__ANSWER__INIT;
    OWNED_FD fd = runner->run(runner->context, query, proc_fd, &answer, &err);
    if (fd < 0)
        answer.error = wire_error_pack(&err);
    bool is_sent = channel_send(channel, &answer.base, &fd, fd >= 0, &err);
    message_free(answer.error);
    return is_sent;
}

static bool start_runner(struct errand_runner *runner, struct error *err)
{
    OWNED_SOCKET_PAIR channel = NO_SOCKET_PAIR;
    if (!socket_pair_open(&channel, SOCK_SEQPACKET, err))
        return false;
    runner->child = fork(); /* the event loop reaps it */
    if (runner->child < 0)
        return error_set(err, ERROR_FAILED, errno, NULL, "pcd cannot fork");
    if (runner->child) {
        runner->channel = MOVE_FD(channel.ours);
        return true;
    }
    child_follow_parent();
    prctl(PR_SET_NAME, "pcd-errand");
    close_the_rest(channel.theirs, runner->keep, -1);
    for (int wait_ms = CHANNEL_FOREVER; answer_one(runner, channel.theirs, wait_ms);)
        wait_ms = LINGER_MS;
    _exit(0);
}

static Ipc__Answer *ask_once(struct errand_runner *runner, const Ipc__Query *query, int proc_fd,
                             int *fd, struct error *err)
{
    if (runner->channel < 0 && !start_runner(runner, err))
        return NULL;
    if (channel_send(runner->channel, &query->base, &proc_fd, proc_fd >= 0, err)) {
        Ipc__Answer *answer = channel_receive(runner->channel, &ipc__answer__descriptor, fd, 1,
                                              ERRAND_TIMEOUT_MS, err);
        if (answer)
            return answer;
        end_if_hung(runner->child, err);
    }
    fd_close(&runner->channel);
    return NULL;
}

Ipc__Answer *errand_runner_ask(struct errand_runner *runner, const Ipc__Query *query, int proc_fd,
                               int *fd, struct error *err)
{
    bool may_have_left = runner->channel >= 0;
    OWNED_MESSAGE(Ipc__Answer) answer = ask_once(runner, query, proc_fd, fd, err);
    if (!answer && may_have_left && err->kind != ERROR_TIMEOUT)
        answer = ask_once(runner, query, proc_fd, fd, err);
    if (!answer || (answer->error && !wire_error_unpack(answer->error, err)))
        return NULL;
    if (*fd < 0) {
        error_set(err, ERROR_LIMIT, 0, NULL, "pcd has too many files open");
        return NULL;
    }
    return MOVE(answer);
}
