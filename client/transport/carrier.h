/* carrier.h: a byte stream to a pcd, or to an agent that relays to one, however it is reached. */
#pragma once

#include "stream/duplex.h"

/* The strings are borrowed. */
struct endpoint {
    const char *url; /* NULL for the default socket, else a private pcd */
    const char *tls_ca;
    const char *token_file;
    bool sudo;
};

struct carrier {
    int fd;
    SSL *tls;
    char *token;
    const char *socket_url; /* the Unix socket that was tried last, or NULL */
    int socket_errno;       /* why it was passed over for a private pcd, or 0 */
    pid_t child;            /* the process at the other end of fd, or 0 */
    int complaints;         /* a file with that process's standard error, or -1 */
    const char *hint;       /* what to try if that process ends early, or NULL */
};

#define NO_CARRIER ((struct carrier){.fd = -1, .complaints = -1})

/* Blocks until it is connected. Several may be opened at once, each on its own thread. */
typedef bool carrier_open_fn(struct carrier *carrier, const struct endpoint *endpoint,
                             struct error *err);
carrier_open_fn carrier_open, carrier_open_docker, carrier_open_kubectl, carrier_open_private,
    carrier_open_ssh, carrier_open_tcp;

/* Closes what has not been moved out, and ends the child. */
void carrier_close(struct carrier *carrier);

/* Whether the far end is `pcctl agent`, which can launch commands there. */
bool endpoint_has_agent(const struct endpoint *endpoint);

enum child_manner {
    CHILD_APART = 1, /* in a session of its own, where Ctrl-C does not reach it */
    CHILD_QUIET = 2, /* its standard error goes to `complaints` */
};

/* Starts the child, with the other end of `fd` as its standard input and output. */
bool carrier_spawn(struct carrier *carrier, const char *program, const char *const *argv,
                   unsigned manner, struct error *err);
/* The child's last words, for g_free, or NULL. */
char *carrier_complaint(const struct carrier *carrier);
