/* duplex.h: frames in both directions, over a socket, TLS or a pair of pipes. No call blocks. */
#pragma once

#include <openssl/ssl.h>

#include "stream/frame.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL, SSL_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

/* A context that speaks TLS 1.3 only. */
SSL_CTX *duplex_tls_context(const SSL_METHOD *method);
/* OpenSSL's reason for its last failure, which it then forgets. */
const char *duplex_tls_reason(void);

struct duplex;
/* Takes over the descriptors, which may be one, and `tls`, which may be NULL. Sends WIRE_MAGIC
 * first, and expects it. */
struct duplex *duplex_new(int in_fd, int out_fd, SSL *tls);
void duplex_free(struct duplex *duplex);
DEFINE_OWNED(duplex);
/* The largest frame that it takes from the other side. */
void duplex_limit(struct duplex *duplex, size_t most_bytes);

/* The descriptors to wait on; the second only while duplex_wants_to_write. */
int duplex_read_fd(const struct duplex *duplex);
int duplex_write_fd(const struct duplex *duplex);
bool duplex_wants_to_write(const struct duplex *duplex);

/* Frames are appended to this, and leave with duplex_flush. */
GByteArray *duplex_unsent(const struct duplex *duplex);
/* On a Unix socket, passes a descriptor with the next bytes. It is borrowed until then. */
void duplex_attach_fd(struct duplex *duplex, int fd);

/* Each moves what it can now, and gives false once the other side has gone. With TLS, a read can
 * be what a flush was waiting for. */
bool duplex_flush(struct duplex *duplex);
bool duplex_read(struct duplex *duplex);

enum frame_status duplex_next(struct duplex *duplex, struct frame *frame, struct error *err);
/* The last descriptor that the other side passed, borrowed, or -1. */
int duplex_passed_fd(const struct duplex *duplex);
