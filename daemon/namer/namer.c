#include "namer/namer.h"

#include <malloc.h>

#include "base/clock.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "namer/name_reply.h"
#include "namer/name_source.h"
#include "namer/seeker.h"

enum {
    /* A reply then goes out with what it has, lest the worker take slow work for a hang. */
    REPLY_WITHIN_MS = 500,
    OWN_MAPPING_BYTES = 1 << 20,
};

struct namer {
    GHashTable *sources; /* by the worker's number for the file */
    GPtrArray *shelf;
    size_t most_dwarf_bytes;
};

static size_t room_for_dwarf(const struct namer *namer)
{
    size_t used = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, namer->sources);
    for (struct name_source *source; g_hash_table_iter_next(&each, NULL, (void **)&source);)
        used += name_source_dwarf_bytes(source);
    /* Not 0, which would leave DWARF unread without a word. */
    return used < namer->most_dwarf_bytes ? namer->most_dwarf_bytes - used : 1;
}

/* Takes the descriptors that it needs. */
static struct name_source *find_source(struct namer *namer, const Ipc__NameRequest *request,
                                       int *fds, struct error *err)
{
    void *key = GUINT_TO_POINTER(request->file);
    struct name_source *source = g_hash_table_lookup(namer->sources, key);
    if (source)
        return source;
    if (!request->has_debug_file) {
        fd_close(&fds[NAME_SOURCE_ALT]);
        fds[NAME_SOURCE_ALT] = MOVE_FD(fds[NAME_SOURCE_DEBUG]);
    }
    source = name_source_new(fds, request->kernel,
                             request->without_dwarf ? 0 : room_for_dwarf(namer), namer->shelf, err);
    if (source)
        g_hash_table_insert(namer->sources, key, source);
    return source;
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
    struct name_source *source = find_source(namer, request, fds, &problem);
    if (!source)
        return name_reply_send(reply, problem.cause, CHILD_FIRST_FD, err);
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
    return name_reply_send(reply, name_source_problem(source), CHILD_FIRST_FD, err);
}

static bool serve_one(struct namer *namer, struct error *err)
{
    int fds[NAME_SOURCE_N_FDS];
    OWNED_MESSAGE(Ipc__NameRequest) request = channel_receive(
        CHILD_FIRST_FD, &ipc__name_request__descriptor, fds, COUNT_OF(fds), CHANNEL_FOREVER, err);
    if (!request)
        return false;
    for (size_t i = 0; i < request->n_forget; i++)
        g_hash_table_remove(namer->sources, GUINT_TO_POINTER(request->forget[i]));
    bool served = (!request->n_offsets && !request->n_pieces && !request->n_sought) ||
                  answer(namer, request, fds, err);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(&fds[i]);
    return served;
}

bool namer_run(const char *limits, struct error *err)
{
    if (!sandbox_enter(limits, SANDBOX_NOTHING, err))
        return false;
    /* Left to itself, malloc comes to keep even large blocks once they are freed. */
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    g_autoptr(GPtrArray) shelf = g_ptr_array_new();
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)name_source_free);
    /* The other half is for symbol tables, and for what libdw makes of the DWARF. */
    struct namer namer = {sources, shelf, .most_dwarf_bytes = sandbox_memory_bytes(limits) / 2};
    while (serve_one(&namer, err))
        continue;
    return false;
}
