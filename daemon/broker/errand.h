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
