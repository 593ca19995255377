#include "server/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

enum {
    END_FRAME_TAG = PCD__FRAME__BODY_END << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED
};

struct job {
    int orders;
    int stream;
    struct frame_reader *frames;
    bool stopping;
    bool is_answered;
};

struct job *job_new(int supervisor, const Ipc__Order *order, struct error *err)
{
    OWNED_SOCKET_PAIR orders = NO_SOCKET_PAIR;
    OWNED_SOCKET_PAIR stream = NO_SOCKET_PAIR;
    if (!socket_pair_open(&orders, SOCK_SEQPACKET, err) ||
        !socket_pair_open(&stream, SOCK_STREAM, err))
        return NULL;
    fcntl(orders.ours, F_SETFL, O_NONBLOCK);
    fcntl(stream.ours, F_SETFL, O_NONBLOCK);

    Ipc__StartBroker start = IPC__START_BROKER__INIT;
    if (!channel_send(orders.ours, &order->base, NULL, 0, err) ||
        !channel_send(supervisor, &start.base, (int[]){orders.theirs, stream.theirs}, 2, err))
        return NULL;

    struct job *job = g_new0(struct job, 1);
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
    frame_reader_free(job->frames);
    g_free(job);
}

int job_stream_fd(const struct job *job)
{
    return job->stream;
}

void job_stop(struct job *job)
{
    Pcd__Stop stop = PCD__STOP__INIT;
    Ipc__Order order = WITH_BODY(ipc__order, IPC__ORDER__BODY_STOP, stop, &stop);
    struct error ignored; /* a broker that has gone has stopped */
    if (!job->stopping)
        channel_send(job->orders, &order.base, NULL, 0, &ignored);
    job->stopping = true;
}

bool job_is_answered(const struct job *job)
{
    return job->is_answered;
}

/* The broker holds the stream open until it has sent its outcome, so there is no waiting here. */
static bool succeeded(const struct job *job, struct error *err)
{
    OWNED_MESSAGE(Ipc__Outcome) outcome =
        channel_receive(job->orders, &ipc__outcome__descriptor, NULL, 0, 0, err);
    if (!outcome)
        return error_set(err, ERROR_FAILED, 0, "pcd's log may say why",
                         "pcd's broker ended unexpectedly");
    return !outcome->error || wire_error_unpack(outcome->error, err);
}

enum job_status job_relay(struct job *job, GByteArray *out, struct error *err)
{
    ssize_t n = frame_reader_read(job->frames, job->stream);
    if (n == 0 || (n < 0 && errno != EAGAIN && errno != EINTR))
        return succeeded(job, err) ? JOB_DONE : JOB_FAILED;

    struct frame frame;
    enum frame_status status;
    while ((status = frame_reader_next(job->frames, &frame, err)) == FRAME_READY) {
        frame_append_copy(out, frame);
        job->is_answered = frame.size && frame.bytes[0] == END_FRAME_TAG;
    }
    return status == FRAME_BAD ? JOB_FAILED : JOB_RUNNING;
}
