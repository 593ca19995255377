#include "broker/bpf/vigil.h"

#include <bpf/bpf.h>

#include "broker/bpf/program.h"
#include "engine/engine_json.h"
#include "ipc/cgroup_birth.h"

G_STATIC_ASSERT((int)BIRTH_ID_BYTES == (int)CONTAINER_ID_LENGTH);

struct vigil {
    struct ev_loop *loop;
    vigil_birth_fn *on_birth;
    void *context;
    GHashTable *awaited; /* of Pcd__Container, by ID */
    bool has_tried;
    /* Once it watches: */
    struct bpf_object *object;
    struct bpf_link *hook;
    struct ring_buffer *births;
    ev_io readable;
};

struct vigil *vigil_new(struct ev_loop *loop, vigil_birth_fn *on_birth, void *context)
{
    struct vigil *vigil = g_new0(struct vigil, 1);
    vigil->loop = loop;
    vigil->on_birth = on_birth;
    vigil->context = context;
    vigil->awaited = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, message_free);
    return vigil;
}

void vigil_free(struct vigil *vigil)
{
    if (!vigil)
        return;
    ev_io_stop(vigil->loop, &vigil->readable);
    ring_buffer__free(vigil->births);
    bpf_link__destroy(vigil->hook);
    bpf_object__close(vigil->object);
    g_hash_table_unref(vigil->awaited);
    g_free(vigil);
}

/* A container has a cgroup in each hierarchy, and each is announced. It stays awaited, since
 * a start that fails may be tried again with no word from the engine. */
static int hear_birth(void *context, void *data, G_GNUC_UNUSED size_t size)
{
    struct vigil *vigil = context;
    const struct cgroup_birth *birth = data;
    g_autofree char *id = g_strndup(birth->id, sizeof birth->id);
    const Pcd__Container *container = g_hash_table_lookup(vigil->awaited, id);
    struct cgroup *cgroup = container ? cgroup_of_newborn(birth->path, id) : NULL;
    if (!cgroup)
        return 0;
    struct target *target = target_of_newborn(message_copy(&container->base), cgroup);
    vigil->on_birth(vigil->context, target);
    return 0;
}

static void on_readable(G_GNUC_UNUSED struct ev_loop *loop, ev_io *watcher,
                        G_GNUC_UNUSED int events)
{
    ring_buffer__consume(((struct vigil *)watcher->data)->births);
}

static void begin_watching(struct vigil *vigil)
{
    struct error ignored;
    vigil->has_tried = true;
    vigil->object = program_open(births_program, births_program_size, &ignored);
    if (!vigil->object || !program_load(vigil->object, &ignored))
        return;
    int ring_fd = program_map_fd(vigil->object, "births");
    vigil->births = ring_buffer__new(ring_fd, hear_birth, vigil, NULL);
    if (!vigil->births)
        return;
    vigil->hook = bpf_program__attach(bpf_object__next_program(vigil->object, NULL));
    ev_io_init(&vigil->readable, on_readable, ring_fd, EV_READ);
    ev_set_priority(&vigil->readable, EV_MAXPRI);
    vigil->readable.data = vigil;
    ev_io_start(vigil->loop, &vigil->readable);
}

void vigil_await(struct vigil *vigil, const Pcd__Container *container)
{
    if (!vigil->has_tried)
        begin_watching(vigil);
    if (!vigil->hook || bpf_map_update_elem(program_map_fd(vigil->object, "awaited"), container->id,
                                            &(uint8_t){1}, BPF_ANY))
        return;
    Pcd__Container *copy = message_copy(&container->base);
    g_hash_table_replace(vigil->awaited, copy->id, copy);
}

void vigil_forget(struct vigil *vigil, const char *id)
{
    if (g_hash_table_contains(vigil->awaited, id))
        bpf_map_delete_elem(program_map_fd(vigil->object, "awaited"), id);
    g_hash_table_remove(vigil->awaited, id);
}
