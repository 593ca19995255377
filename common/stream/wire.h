/* wire.h: what both ends of a connection agree on. proto/pcd.proto is the reference. */
#pragma once

#include "pcd.pb-c.h"
#include "stream/frame.h"

#define WIRE_MAGIC "PCDWIRE\n"
#define WIRE_DEFAULT_ADDRESS "unix:///run/pcd/pcd.sock"
#define WIRE_SELF_ADDRESS "unix:///run/pcd-self/pcd.sock"

enum {
    WIRE_VERSION = 1,
    WIRE_DEFAULT_FREQUENCY_HZ = 999,
    WIRE_MIN_STACK_BYTES = 64,
    WIRE_MAX_STACK_BYTES = 1 << 20,
    WIRE_MAX_COPY_BYTES = 65528, /* the kernel's limit, without BPF */
};

/* An initializer for a message whose `body` is the given member, as in
 * `Pcd__Frame frame = WITH_BODY(pcd__frame, PCD__FRAME__BODY_END, end, &end);` */
#define WITH_BODY(type, which, member, value)                                                      \
    {                                                                                              \
        .base = PROTOBUF_C_MESSAGE_INIT(&type##__descriptor), .body_case = (which),                \
        .member = (value)                                                                          \
    }

/* Fails unless the sender of `hello` shares a version with us. `peer` names it in the error. */
bool wire_check_version(const Pcd__Hello *hello, const char *peer, struct error *err);

#define WIRE_WISH_FOR_CODE "code"
bool wire_has_feature(const Pcd__Hello *hello, const char *feature);

/* Free these with message_free. */
Pcd__Warning *wire_warning_new(const char *code, const char *hint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
Pcd__Error *wire_error_pack(const struct error *err);
/* Always yields false. */
bool wire_error_unpack(const Pcd__Error *message, struct error *err);

void wire_count_add(Pcd__Count *sum, const Pcd__Count *more);
