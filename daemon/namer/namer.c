#include "namer/namer.h"

#include <malloc.h>

#include "base/clock.h"
#include "ipc/bounds.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "namer/name_reply.h"
#include "namer/name_source.h"
#include "namer/seeker.h"

enum {
    /* A reply then goes out with what it has, lest the worker take slow work for a hang. */
    REPLY_WITHIN_MS = 500,
    OWN_MAPPING_BYTES = 1 << 20,
    /* A file is put away once it has been idle for so many times what it cost to begin on. */
    IDLE_PER_COST = 20000,
    LEAST_IDLE_S = 40,
    TIDY_EVERY_S = 5,
};

/* Each request brings its file's descriptors, so what is kept of one only saves time. */
struct kept {
    struct name_source *source;
    uint64_t cost_ns; /* of its dearest answer */
    uint64_t used_ns;
};

static void free_kept(void *element)
{
    name_source_free(((struct kept *)element)->source);
    g_free(element);
}

struct namer {
    GHashTable *sources; /* of struct kept, by the worker's number for the file */
    GPtrArray *shelf;
    size_t most_dwarf_bytes;
    uint64_t tidied_ns;
    bool has_freed;
};

static size_t room_for_dwarf(const struct namer *namer)
{
    size_t used = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, namer->sources);
    for (struct kept *kept; g_hash_table_iter_next(&each, NULL, (void **)&kept);)
        used += name_source_dwarf_bytes(kept->source);
    /* Not 0, which would leave DWARF unread without a word. */
    return used < namer->most_dwarf_bytes ? namer->most_dwarf_bytes - used : 1;
}

/* Takes the descriptors that it needs. */
static struct kept *find_source(struct namer *namer, const Ipc__NameRequest *request, int *fds,
                                struct error *err)
{
    void *key = GUINT_TO_POINTER(request->file);
    struct kept *kept = g_hash_table_lookup(namer->sources, key);
    if (kept)
        return kept;
    if (request->has_changed) {
        error_set(err, ERROR_FAILED, 0, NULL, FILE_OVERWRITTEN);
        return NULL;
    }
    if (!request->has_debug_file) {
        fd_close(&fds[NAME_SOURCE_ALT]);
        fds[NAME_SOURCE_ALT] = MOVE_FD(fds[NAME_SOURCE_DEBUG]);
    }
    struct name_source *source =
        name_source_new(fds, request->kernel, request->without_dwarf ? 0 : room_for_dwarf(namer),
                        namer->shelf, err);
    if (!source)
        return NULL;
    kept = g_memdup2(&(struct kept){.source = source}, sizeof *kept);
    g_hash_table_insert(namer->sources, key, kept);
    return kept;
}

static void add_name(struct name_reply *reply, struct name_source *source, uint64_t offset,
                     bool with_piece)
{
    uint64_t function_offset = 0;
    g_autoptr(GArray) frames = name_source_find(source, offset, &function_offset);
    Ipc__Piece piece = IPC__PIECE__INIT;
    if (with_piece && (frames->len || function_offset))
        piece = name_source_piece(source, offset);
    name_reply_add(reply, frames, function_offset, &piece);
}

static bool answer(struct namer *namer, const Ipc__NameRequest *request, int *fds,
                   struct error *err)
{
    uint64_t deadline_ns = clock_now_ns() + REPLY_WITHIN_MS * NS_PER_MS;
    OWNED(name_reply) reply = name_reply_new();
    struct error problem;
    uint64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct kept *kept = find_source(namer, request, fds, &problem);
    if (!kept)
        return name_reply_send(reply, problem.cause, CHILD_FIRST_FD, err);
    struct name_source *source = kept->source;
    kept->used_ns = clock_now_ns();
    if (request->has_changed)
        name_source_stop_reading(source);
    if (request->n_sought)
        return seeker_answer(name_source_whole(source), request, CHILD_FIRST_FD, err);
    for (size_t i = 0; i < (request->n_offsets ? request->n_offsets : request->n_pieces); i++) {
        if (request->n_offsets)
            add_name(reply, source, request->offsets[i], request->with_pieces);
        else
            name_reply_add_code(reply, name_source_code(source, request->pieces[i]));
        if (name_reply_is_full(reply) || clock_now_ns() > deadline_ns)
            break;
    }
    kept->cost_ns = MAX(kept->cost_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
    return name_reply_send(reply, name_source_problem(source), CHILD_FIRST_FD, err);
}

static gboolean is_idle(G_GNUC_UNUSED void *file, void *element, G_GNUC_UNUSED void *context)
{
    const struct kept *kept = element;
    return clock_now_ns() - kept->used_ns >
           MAX(kept->cost_ns * IDLE_PER_COST, LEAST_IDLE_S * NS_PER_S);
}

/* In a long recording, most files have given all the names that will ever be asked of them. */
static void tidy(struct namer *namer)
{
    if (clock_now_ns() - namer->tidied_ns < TIDY_EVERY_S * NS_PER_S)
        return;
    namer->tidied_ns = clock_now_ns();
    if (g_hash_table_foreach_remove(namer->sources, is_idle, NULL) || namer->has_freed)
        malloc_trim(0);
    namer->has_freed = false;
}

static bool serve_one(struct namer *namer, struct error *err)
{
    int fds[NAME_SOURCE_N_FDS];
    OWNED_MESSAGE(Ipc__NameRequest) request = channel_receive(
        CHILD_FIRST_FD, &ipc__name_request__descriptor, fds, COUNT_OF(fds), CHANNEL_FOREVER, err);
    if (!request)
        return false;
    for (size_t i = 0; i < request->n_forget; i++)
        namer->has_freed |=
            g_hash_table_remove(namer->sources, GUINT_TO_POINTER(request->forget[i]));
    bool served = (!request->n_offsets && !request->n_pieces && !request->n_sought) ||
                  answer(namer, request, fds, err);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(&fds[i]);
    tidy(namer);
    return served;
}

bool namer_run(const char *limits, struct error *err)
{
    if (!sandbox_enter(limits, SANDBOX_NOTHING, err))
        return false;
    /* Left to itself, malloc comes to keep even large blocks once they are freed. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    g_autoptr(GPtrArray) shelf = g_ptr_array_new();
    g_autoptr(GHashTable) sources = g_hash_table_new_full(NULL, NULL, NULL, free_kept);
    /* The other half is for symbol tables, and for what libdw makes of the DWARF. */
    struct namer namer = {sources, shelf, .most_dwarf_bytes = sandbox_memory_bytes(limits) / 2};
    while (serve_one(&namer, err))
        continue;
    return false;
}
