#include "engine/cri_message.h"

static char *text_of(char *text)
{
    bool usable = strlen(text) <= ENGINE_MAX_TEXT_BYTES && g_utf8_validate(text, -1, NULL);
    return usable ? text : "";
}

static char *state_word(Cri__State state)
{
    return state == CRI__STATE__CREATED   ? "created"
           : state == CRI__STATE__RUNNING ? "running"
           : state == CRI__STATE__EXITED  ? "exited"
                                          : "unknown";
}

static uint32_t first_pid(const Cri__Details *details)
{
    for (size_t i = 0; i < details->n_info; i++) {
        if (!g_str_equal(details->info[i]->key, "info"))
            continue;
        g_autoptr(json_t) info =
            json_loads(details->info[i]->value, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
        /* As a real, since the limits beside it may not fit a signed integer. */
        double pid = json_real_value(json_object_get(info, "pid"));
        return pid > 0 && pid <= INT32_MAX ? (uint32_t)pid : 0;
    }
    return 0;
}

struct labels {
    GPtrArray *list; /* of Pcd__Label, which borrow their text */
    GHashTable *keys;
    size_t bytes;
};

/* The first value of a key stands. */
static void add_labels(struct labels *labels, Cri__Pair *const *pairs, size_t n_pairs)
{
    for (size_t i = 0; i < n_pairs; i++) {
        Pcd__Label label = PCD__LABEL__INIT;
        label.key = text_of(pairs[i]->key);
        label.value = text_of(pairs[i]->value);
        labels->bytes += pcd__label__get_packed_size(&label) + sizeof(uint64_t);
        if (labels->bytes > ENGINE_MAX_LABEL_BYTES)
            return;
        if (*label.key && g_hash_table_add(labels->keys, label.key))
            g_ptr_array_add(labels->list, g_memdup2(&label, sizeof label));
    }
}

Pcd__Container *cri_message_container(const Cri__Container *listed, const Cri__Pod *pod,
                                      const Cri__Details *details)
{
    if (!engine_is_id(listed->id))
        return NULL;
    Pcd__Container container = PCD__CONTAINER__INIT;
    container.id = listed->id;
    /* Scopes rest on these, so they never come from labels, which a pod's author chooses. */
    if (pod && pod->metadata) {
        container.pod = text_of(pod->metadata->name);
        container.pod_namespace = text_of(pod->metadata->namespace_name);
    }
    const char *own = listed->metadata ? text_of(listed->metadata->name) : "";
    g_autofree char *name = *container.pod_namespace && *container.pod && *own
                                ? g_strjoin("/", container.pod_namespace, container.pod, own, NULL)
                                : g_strndup(listed->id, SHORT_ID_LENGTH);
    container.name = name;

    /* In a list, the image is mostly its digest. */
    const Cri__Details__Status *status = details ? details->status : NULL;
    const Cri__Image *image = status && status->image ? status->image : listed->image;
    container.image = image ? text_of(image->name) : "";
    container.image_id = text_of(listed->image_id);
    container.state = state_word(status ? status->state : listed->state);
    container.pid = status && status->state == CRI__STATE__RUNNING ? first_pid(details) : 0;

    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    struct labels labels = {list, keys, 0};
    add_labels(&labels, listed->labels, listed->n_labels);
    if (pod)
        add_labels(&labels, pod->labels, pod->n_labels);
    container.labels = (Pcd__Label **)list->pdata;
    container.n_labels = list->len;
    return message_copy(&container.base);
}

static const char *const topics[] = {
    [ENGINE_CREATED] = "/containers/create",
    [ENGINE_STARTED] = "/tasks/start",
    [ENGINE_DIED] = "/tasks/exit",
    [ENGINE_REMOVED] = "/containers/delete",
};

char **cri_message_filters(void)
{
    GPtrArray *filters = g_ptr_array_new();
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        if (topics[i])
            g_ptr_array_add(filters, g_strdup_printf("namespace==k8s.io,topic==\"%s\"", topics[i]));
    g_ptr_array_add(filters, NULL);
    return (char **)g_ptr_array_free(filters, false);
}

/* Every probe that runs a command ends in an exit too. */
static bool is_of_first_process(ProtobufCBinaryData bytes)
{
    OWNED_MESSAGE(Cri__Exit) exit =
        message_unpack(&cri__exit__descriptor, bytes.data, bytes.len, &(struct error){0});
    return exit && g_str_equal(exit->process_id, exit->container_id);
}

bool cri_message_event(const Cri__Notice *notice, struct engine_event *event)
{
    size_t action = 0;
    while (action < COUNT_OF(topics) && g_strcmp0(topics[action], notice->topic) != 0)
        action++;
    if (action == COUNT_OF(topics) || !notice->body)
        return false;
    ProtobufCBinaryData bytes = notice->body->subject;
    OWNED_MESSAGE(Cri__Subject) subject =
        message_unpack(&cri__subject__descriptor, bytes.data, bytes.len, &(struct error){0});
    if (!subject || !engine_is_id(subject->container_id) ||
        (action == ENGINE_DIED && !is_of_first_process(bytes)))
        return false;
    *event = (struct engine_event){.action = action};
    g_strlcpy(event->id, subject->container_id, sizeof event->id);
    return true;
}
