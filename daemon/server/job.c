#include "server/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "ipc/bounds.h"

enum {
    END_FRAME_TAG = PCD__FRAME__BODY_END << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
};

struct job {
    uint64_t number;
    int supervisor; /* borrowed */
    int orders;
    int stream;
    struct frame_reader *frames;
    unsigned orders_sent; /* a bit for each kind */
    bool is_answered;
    Ipc__Outcome *outcome;
    /* How many checks there have been since each was last heard: */
    unsigned broker_silence;
    unsigned worker_silence;
};

struct job *job_new(int supervisor, Ipc__Order *order, int peer_pidfd, int command_pidfd,
                    struct error *err)
{
    OWNED_SOCKET_PAIR orders = NO_SOCKET_PAIR;
    OWNED_SOCKET_PAIR stream = NO_SOCKET_PAIR;
    if (!socket_pair_open(&orders, SOCK_SEQPACKET, err) ||
        !socket_pair_open(&stream, SOCK_STREAM, err))
        return NULL;
    fcntl(orders.ours, F_SETFL, O_NONBLOCK);
    fcntl(stream.ours, F_SETFL, O_NONBLOCK);

    order->has_peer_pidfd = peer_pidfd >= 0;
    order->has_command_pidfd = command_pidfd >= 0;
    int pidfds[] = {peer_pidfd, command_pidfd};
    size_t n_pidfds = (size_t)order->has_peer_pidfd + (size_t)order->has_command_pidfd;
    static uint64_t last_number;
    Ipc__ToSupervisor start =
        WITH_BODY(ipc__to_supervisor, IPC__TO_SUPERVISOR__BODY_START, start, ++last_number);
    if (!channel_send(orders.ours, &order->base, pidfds + !order->has_peer_pidfd, n_pidfds, err) ||
        !channel_send(supervisor, &start.base, (int[]){orders.theirs, stream.theirs}, 2, err))
        return NULL;

    struct job *job = g_new0(struct job, 1);
    job->number = start.start;
    job->supervisor = supervisor;
    job->orders = MOVE_FD(orders.ours);
    job->stream = MOVE_FD(stream.ours);
    job->frames = frame_reader_new(NULL);
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    close(job->orders);
    close(job->stream);
    Ipc__ToSupervisor dismiss =
        WITH_BODY(ipc__to_supervisor, IPC__TO_SUPERVISOR__BODY_DISMISS, dismiss, job->number);
    channel_send(job->supervisor, &dismiss.base, NULL, 0, &(struct error){0});
    frame_reader_free(job->frames);
    message_free(job->outcome);
    g_free(job);
}

int job_stream_fd(const struct job *job)
{
    return job->stream;
}

void job_pass_on(struct job *job, const Ipc__Order *order)
{
    struct error ignored; /* a broker that has gone needs no orders */
    if (!(job->orders_sent >> order->body_case & 1))
        channel_send(job->orders, &order->base, NULL, 0, &ignored);
    job->orders_sent |= 1U << order->body_case;
}

bool job_is_answered(const struct job *job)
{
    return job->is_answered;
}

static void hear_broker(struct job *job)
{
    while (!job->outcome) {
        OWNED_MESSAGE(Ipc__FromBroker) news = channel_receive(
            job->orders, &ipc__from_broker__descriptor, NULL, 0, 0, &(struct error){0});
        if (!news)
            return;
        job->broker_silence = 0;
        if (news->body_case == IPC__FROM_BROKER__BODY_OUTCOME)
            job->outcome = MOVE(news->outcome);
        else if (news->body_case == IPC__FROM_BROKER__BODY_PULSE && !news->pulse->expects_stream)
            job->worker_silence = 0;
    }
}

/* Checks are counted, and not seconds, so that a machine that was suspended loses nothing. */
bool job_check(struct job *job, bool is_being_read, struct error *err)
{
    hear_broker(job);
    if (!is_being_read)
        job->broker_silence = job->worker_silence = 0;
    const char *stalled = job->broker_silence++ >= LIMIT_STALL_CHECKS   ? "broker"
                          : job->worker_silence++ >= LIMIT_STALL_CHECKS ? "worker"
                                                                        : NULL;
    return !stalled ||
           error_set(
               err, ERROR_TIMEOUT, 0,
               "the engine or a target's filesystem may be hung; on a host that is merely slow, "
               "raise `stall` in pcd.conf's [limits]",
               "pcd's %s stopped responding", stalled);
}

/* The broker holds the stream open until it has sent its outcome, so there is no waiting here. */
static bool succeeded(struct job *job, struct error *err)
{
    hear_broker(job);
    if (!job->outcome)
        return error_set(err, ERROR_FAILED, 0, "pcd's log may say why",
                         "pcd's broker ended unexpectedly");
    return !job->outcome->error || wire_error_unpack(job->outcome->error, err);
}

enum job_status job_relay(struct job *job, GByteArray *out, struct error *err)
{
    ssize_t n = frame_reader_read(job->frames, job->stream);
    if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
        return succeeded(job, err) ? JOB_DONE : JOB_FAILED;
    job->worker_silence = 0;

    struct frame frame;
    enum frame_status status;
    while ((status = frame_reader_next(job->frames, &frame, err)) == FRAME_READY) {
        frame_append_copy(out, frame);
        job->is_answered = frame.size && frame.bytes[0] == END_FRAME_TAG;
    }
    return status == FRAME_BAD ? JOB_FAILED : JOB_RUNNING;
}
