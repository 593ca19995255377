/* job.h: the server's end of one request that a broker is serving. No call blocks. */
#pragma once

#include "ipc/channel.h"

struct job;
/* Has the supervisor start a broker, and gives it the order with those pidfds that are not -1. */
struct job *job_new(int supervisor, Ipc__Order *order, int peer_pidfd, int command_pidfd,
                    struct error *err);
/* Ends the broker, and with it everything that it opened. */
void job_free(struct job *job);

int job_stream_fd(const struct job *job);
/* A later order. Only the first of each kind is passed on. */
void job_pass_on(struct job *job, const Ipc__Order *order);
/* Its last frame has been relayed, though the broker may not have exited yet. */
bool job_is_answered(const struct job *job);

/* For a recording, LIMIT_STALL_CHECKS times in the span of the limit `stall`. Gives false if its
 * broker or its worker has been silent throughout, though the stream was being read. */
bool job_check(struct job *job, bool is_being_read, struct error *err);

enum job_status {
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
};

/* Appends the whole frames that have arrived, so that an error can always follow them. */
enum job_status job_relay(struct job *job, GByteArray *out, struct error *err);
