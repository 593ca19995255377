#include "namer/namer.h"

#include <string.h>

#include "ipc/bounds.h"
#include "ipc/channel.h"
#include "ipc/child.h"
#include "ipc/sandbox.h"
#include "namer/name_source.h"

static char *name_for_the_wire(const char *name)
{
    if (!name)
        return g_strdup("");
    char *valid = g_utf8_make_valid(name, -1);
    if (strlen(valid) > LIMIT_NAME_BYTES) {
        static const char ellipsis[] = "…";
        char *cut = g_utf8_find_prev_char(valid, valid + LIMIT_NAME_BYTES - sizeof ellipsis);
        memcpy(cut, ellipsis, sizeof ellipsis);
    }
    return valid;
}

/* Takes over fd. */
static struct name_source *find_source(GHashTable *sources, const Ipc__NameRequest *request, int fd,
                                       struct error *err)
{
    void *key = GUINT_TO_POINTER(request->file);
    struct name_source *source = g_hash_table_lookup(sources, key);
    if (source)
        fd_close(&fd);
    else if ((source = name_source_new(fd, request->kernel, err)))
        g_hash_table_insert(sources, key, source);
    return source;
}

static bool serve_one(int channel, GHashTable *sources, struct error *err)
{
    OWNED_FD fd = -1;
    OWNED_MESSAGE(Ipc__NameRequest) request =
        channel_receive(channel, &ipc__name_request__descriptor, &fd, 1, CHANNEL_FOREVER, err);
    if (!request)
        return false;
    for (size_t i = 0; i < request->n_forget; i++)
        g_hash_table_remove(sources, GUINT_TO_POINTER(request->forget[i]));
    if (!request->n_offsets)
        return true;

    Ipc__NameReply reply = IPC__NAME_REPLY__INIT;
    g_auto(GStrv) functions = g_new0(char *, request->n_offsets + 1);
    g_autofree uint64_t *starts = g_new0(uint64_t, request->n_offsets);
    struct error problem;
    struct name_source *source = find_source(sources, request, MOVE_FD(fd), &problem);
    if (source) {
        for (size_t i = 0; i < request->n_offsets; i++) {
            g_autofree char *name = name_source_find(source, request->offsets[i], &starts[i]);
            functions[i] = name_for_the_wire(name);
        }
        reply.functions = functions;
        reply.function_offsets = starts;
        reply.n_functions = reply.n_function_offsets = request->n_offsets;
    } else {
        reply.problem = problem.cause;
    }
    return channel_send(channel, &reply.base, NULL, 0, err);
}

bool namer_run(const char *limits, struct error *err)
{
    if (!sandbox_enter(limits, err))
        return false;
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)name_source_free);
    while (serve_one(CHILD_FIRST_FD, sources, err))
        continue;
    return false;
}
