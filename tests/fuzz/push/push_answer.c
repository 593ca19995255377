/* push_answer.c: the body of an OTLP store's answer. */
#include "../fuzz.h"

#include "push/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) body = g_string_new_len(size ? (const char *)data : "", (gssize)size);
    for (int is_success = 0; is_success < 2; is_success++) {
        struct receipt receipt = otlp_protocol.read_answer(is_success, body);
        REQUIRE(is_success || !receipt.rejects);
        REQUIRE(!receipt.message || strlen(receipt.message) < size);
        g_free(receipt.message);
    }
    return 0;
}
