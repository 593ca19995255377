/* errand.h: runs a function in a short-lived child, which may enter a namespace, change its user
 * or hang on a filesystem without harm to the broker. */
#pragma once

#include "ipc/channel.h"

enum {
    ERRAND_TIMEOUT_MS = 2000
};

/* Sets as many of `fds` as it was asked for. */
typedef bool errand_fn(const void *context, int *fds, struct error *err);

struct errand {
    errand_fn *run;
    const void *context;
    int keep[2]; /* the only descriptors that stay open in the child; -1 for none */
};

/* The caller owns `fds` on success. A child that takes too long gives ERROR_TIMEOUT. */
bool errand_run(const struct errand *errand, int *fds, size_t n_fds, struct error *err);

/* Gives a descriptor, or -1. It must leave the child fit for the next query. */
typedef int errand_query_fn(void *context, const Ipc__Query *query, int proc_fd,
                            Ipc__Answer *answer, struct error *err);

/* A child that stays for as long as queries keep coming, since a fork costs far more than most. */
struct errand_runner {
    errand_query_fn *run;
    void *context; /* the child has a copy, as of its fork */
    int keep;      /* as in an errand */
    int channel;   /* -1 at first; closing it dismisses the child */
    pid_t child;
};

/* proc_fd may be -1. Gives an answer for message_free and sets `fd`, or fails as errand_run does.
 */
Ipc__Answer *errand_runner_ask(struct errand_runner *runner, const Ipc__Query *query, int proc_fd,
                               int *fd, struct error *err);
