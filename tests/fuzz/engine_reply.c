/* engine_reply.c: an engine's HTTP reply, and the JSON documents in its body. */
#include "fuzz.h"

#include "engine/engine_json.h"
#include "engine/http_reply.h"
#include "stream/message.h"

static void read_document(const json_t *document)
{
    OWNED_MESSAGE(Pcd__Container) container = engine_json_container(document);
    if (container)
        REQUIRE(strspn(container->id, "0123456789abcdef") == CONTAINER_ID_LENGTH &&
                *container->name);
    struct engine_event event;
    if (engine_json_event(document, &event))
        REQUIRE(strlen(event.id) == CONTAINER_ID_LENGTH);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(http_reply) reply = http_reply_new(fuzz_file(data, size));
    struct error err;
    if (http_reply_wait(reply, HTTP_BODY_DONE, &err))
        REQUIRE(http_reply_is_done(reply));
    g_autofree char *version = http_reply_header(reply, "api-version");
    REQUIRE(!version || !strchr(version, '\n'));

    const GString *body = http_reply_body(reply);
    json_auto_t *document = json_loadb(body->str, body->len, JSON_DISABLE_EOF_CHECK, NULL);
    read_document(document);
    for (size_t i = 0; i < json_array_size(document); i++)
        read_document(json_array_get(document, i));
    return 0;
}
