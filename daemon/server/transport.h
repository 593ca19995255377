/* transport.h: a client's two-way byte stream, whatever carries it. No call blocks. */
#pragma once

#include "stream/frame.h"

struct transport;
/* Gives NULL, with errno set, when no client can be taken now. */
struct transport *transport_accept(int listener_fd);
/* Takes over both descriptors. */
struct transport *transport_over_stdio(int in_fd, int out_fd);
void transport_free(struct transport *transport);
DEFINE_OWNED(transport);

/* The descriptors to wait on. */
int transport_read_fd(const struct transport *transport);
int transport_write_fd(const struct transport *transport);

/* Each moves what it can now, and gives false once the client has gone. */
bool transport_read(struct transport *transport, struct frame_reader *into);
bool transport_write(struct transport *transport, GByteArray *pending);

/* Who is there, for limits and for the log: "uid 1000". */
const char *transport_caller(const struct transport *transport);
