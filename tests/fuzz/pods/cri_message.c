/* cri_message.c: a runtime's messages. 0xFE parts a container, its pod, its details and a notice.
 */
#include "../fuzz.h"

#include "engine/cri_message.h"
#include "stream/message.h"

static void *take(const ProtobufCMessageDescriptor *type, const uint8_t **data, size_t *size)
{
    const uint8_t *start = *data;
    const uint8_t *end = *size ? memchr(start, 0xFE, *size) : NULL;
    size_t length = end ? (size_t)(end - start) : *size;
    *data = end ? end + 1 : start;
    *size = end ? *size - length - 1 : 0;
    return message_unpack(type, start, length, &(struct error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_MESSAGE(Cri__Container) listed = take(&cri__container__descriptor, &data, &size);
    OWNED_MESSAGE(Cri__Pod) pod = take(&cri__pod__descriptor, &data, &size);
    OWNED_MESSAGE(Cri__Details) details = take(&cri__details__descriptor, &data, &size);
    OWNED_MESSAGE(Cri__Notice) notice = take(&cri__notice__descriptor, &data, &size);

    OWNED_MESSAGE(Pcd__Container) c = listed ? cri_message_container(listed, pod, details) : NULL;
    if (c) {
        REQUIRE(engine_is_id(c->id) && *c->name && g_utf8_validate(c->name, -1, NULL));
        REQUIRE(!*c->pod_namespace ||
                (pod && g_str_equal(c->pod_namespace, pod->metadata->namespace_name)));
        REQUIRE(c->pid <= INT32_MAX && (!c->pid || g_str_equal(c->state, "running")));
        for (size_t i = 0; i < c->n_labels; i++)
            REQUIRE(engine_label(c, c->labels[i]->key) == c->labels[i]->value);
    }
    struct engine_event event;
    if (notice && cri_message_event(notice, &event))
        REQUIRE(engine_is_id(event.id));
    return 0;
}
