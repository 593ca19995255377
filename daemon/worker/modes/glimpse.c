#include "worker/modes/glimpse.h"

/* What a segment needs of a thread and of its process. */
struct persona {
    unsigned n_references;
    struct process process;
    struct thread thread;
};

/* Not a site, since those of generated code are forgotten between segments. */
struct spot {
    struct module *module; /* referenced */
    uint64_t offset;
};

struct glimpse {
    struct glimpse_store *store;
    unsigned n_references;
    guint hash;
    struct persona *persona;
    Pcd__Walk walk;
    size_t n_spots;
    struct spot spots[];
};

struct glimpse_store {
    GHashTable *personas;
    GHashTable *glimpses;
};

static guint hash_persona(const void *element)
{
    const struct persona *persona = element;
    return (guint)persona->process.serial * 31 + persona->thread.tid;
}

static gboolean is_same_persona(const void *left, const void *right)
{
    const struct persona *a = left;
    const struct persona *b = right;
    return a->process.serial == b->process.serial && a->thread.tid == b->thread.tid &&
           a->thread.container_tid == b->thread.container_tid &&
           g_str_equal(a->thread.name, b->thread.name);
}

static guint hash_glimpse(const void *glimpse)
{
    return ((const struct glimpse *)glimpse)->hash;
}

static gboolean is_same_glimpse(const void *left, const void *right)
{
    const struct glimpse *a = left;
    const struct glimpse *b = right;
    return a->persona == b->persona && a->walk == b->walk && a->n_spots == b->n_spots &&
           memcmp(a->spots, b->spots, a->n_spots * sizeof *a->spots) == 0;
}

struct glimpse_store *glimpse_store_new(void)
{
    struct glimpse_store *store = g_new(struct glimpse_store, 1);
    store->personas = g_hash_table_new_full(hash_persona, is_same_persona, g_free, NULL);
    store->glimpses = g_hash_table_new_full(hash_glimpse, is_same_glimpse, g_free, NULL);
    return store;
}

void glimpse_store_free(struct glimpse_store *store)
{
    g_hash_table_unref(store->glimpses);
    g_hash_table_unref(store->personas);
    g_free(store);
}

static struct persona *persona_of(struct glimpse_store *store, const struct thread *thread)
{
    const struct process *process = thread->process;
    struct persona wanted = {.process = {process->serial, process->target, process->pid,
                                         .container_pid = process->container_pid},
                             .thread = {.tid = thread->tid,
                                        .container_tid = thread->container_tid,
                                        .is_goroutines = thread->is_goroutines}};
    memcpy(wanted.process.name, process->name, sizeof process->name);
    memcpy(wanted.thread.name, thread->name, sizeof thread->name);
    struct persona *persona = g_hash_table_lookup(store->personas, &wanted);
    if (!persona) {
        persona = g_memdup2(&wanted, sizeof wanted);
        persona->thread.process = &persona->process;
        g_hash_table_add(store->personas, persona);
    }
    return persona;
}

struct glimpse *glimpse_new(struct glimpse_store *store, const struct sample *sample)
{
    g_autofree struct glimpse *wanted =
        g_malloc(sizeof *wanted + sample->n_frames * sizeof *wanted->spots);
    *wanted = (struct glimpse){
        store,           1, sample->thread->tid, persona_of(store, sample->thread), sample->walk,
        sample->n_frames};
    for (size_t i = 0; i < sample->n_frames; i++) {
        wanted->spots[i] = (struct spot){sample->frames[i]->module, sample->frames[i]->offset};
        wanted->hash = wanted->hash * 31 + g_int64_hash(&wanted->spots[i].offset);
    }
    struct glimpse *known = g_hash_table_lookup(store->glimpses, wanted);
    if (known)
        return glimpse_ref(known);
    wanted->persona->n_references++;
    for (size_t i = 0; i < wanted->n_spots; i++)
        module_ref(wanted->spots[i].module);
    g_hash_table_add(store->glimpses, wanted);
    return MOVE(wanted);
}

struct glimpse *glimpse_ref(struct glimpse *glimpse)
{
    if (glimpse)
        glimpse->n_references++;
    return glimpse;
}

void glimpse_free(struct glimpse *glimpse)
{
    if (!glimpse || --glimpse->n_references)
        return;
    for (size_t i = 0; i < glimpse->n_spots; i++)
        module_unref(glimpse->spots[i].module);
    struct glimpse_store *store = glimpse->store;
    struct persona *persona = glimpse->persona;
    g_hash_table_remove(store->glimpses, glimpse);
    if (!--persona->n_references)
        g_hash_table_remove(store->personas, persona);
}

void glimpse_set(struct glimpse **slot, struct glimpse *glimpse)
{
    glimpse_ref(glimpse);
    glimpse_free(*slot);
    *slot = glimpse;
}

void glimpse_recall(const struct glimpse *glimpse, GPtrArray *room, struct sample *sample)
{
    g_ptr_array_set_size(room, (gint)glimpse->n_spots);
    for (size_t i = 0; i < glimpse->n_spots; i++)
        room->pdata[i] = module_site(glimpse->spots[i].module, glimpse->spots[i].offset);
    sample->thread = &glimpse->persona->thread;
    sample->frames = (struct site *const *)room->pdata;
    sample->n_frames = room->len;
    sample->walk = glimpse->walk;
}
