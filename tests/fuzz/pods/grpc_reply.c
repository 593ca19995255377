/* grpc_reply.c: what a gRPC server sends on a connection, for one answer and for a stream. */
#include "../fuzz.h"

#include "cri.pb-c.h"
#include "engine/grpc_call.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    OWNED(grpc_call) single = grpc_call_new(fuzz_file(data, size), "/a/b", NULL, &err);
    OWNED_MESSAGE(Cri__Version) answer = grpc_call_finish(single, &cri__version__descriptor, &err);
    REQUIRE(answer || (*err.cause && g_utf8_validate(err.cause, -1, NULL)));

    OWNED(grpc_call) stream = grpc_call_new(fuzz_file(data, size), "/a/b", NULL, &err);
    for (bool is_open = true; is_open;) {
        is_open = grpc_call_read_once(stream);
        for (void *notice; (notice = grpc_call_take(stream, &cri__notice__descriptor));)
            message_free(notice);
    }
    return 0;
}
