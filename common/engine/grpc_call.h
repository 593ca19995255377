/* grpc_call.h: one gRPC call, on a Unix connection of its own, and its answers as they arrive. */
#pragma once

#include <sys/un.h>

#include "stream/message.h"

struct grpc_call;
/* `method` is "/SERVICE/NAME". `request` is NULL for an empty message.
 * When the connection is what failed, err->os_errno says how. */
struct grpc_call *grpc_call_start(const struct sockaddr_un *address, const char *method,
                                  const ProtobufCMessage *request, struct error *err);
/* The same on a connection that is already made, which it takes over. */
struct grpc_call *grpc_call_new(int fd, const char *method, const ProtobufCMessage *request,
                                struct error *err);
void grpc_call_free(struct grpc_call *call);
DEFINE_OWNED(grpc_call);

/* For a call with one answer, which is for message_free. Blocks for a few seconds at most. A
 * refusal by the server is ERROR_NOT_FOUND, ERROR_UNSUPPORTED or ERROR_FAILED, and a peer that does
 * not speak gRPC is ERROR_MALFORMED or ERROR_CLOSED. */
void *grpc_call_finish(struct grpc_call *call, const ProtobufCMessageDescriptor *type,
                       struct error *err);

/* For a call with many: when the descriptor is readable, read once and take what is whole. */
int grpc_call_fd(const struct grpc_call *call);
/* Gives false when no more will come. */
bool grpc_call_read_once(struct grpc_call *call);
/* For message_free, or NULL. Answers that are not of this type are passed over. */
void *grpc_call_take(struct grpc_call *call, const ProtobufCMessageDescriptor *type);
