/* stored_frames.c: the frames of the store's files, uncompressed, through the triggers and the
 * recaller, and from there into a profile. */
#include "../frames.h"

#include <fcntl.h>

#include "ipc/store_file.h"
#include "profile/loader.h"
#include "recaller/recaller.h"
#include "recorder/triggers.h"
#include "stream/pcprof.h"

#define START_NS ((int64_t)NS_PER_S * 1767225600)

/* The sieve checks references. What they lead to, such as a mode or a depth, is the client's. */
static bool load(void *loader, Pcd__Frame *frame, struct error *err)
{
    static bool has_failed;
    has_failed &= frame->body_case != PCD__FRAME__BODY_HELLO;
    if (frame->body_case == PCD__FRAME__BODY_TARGET)
        REQUIRE(g_str_has_prefix(frame->target->container->name, "w") &&
                !frame->target->container->n_labels);
    if (has_failed || loader_add(loader, frame, err))
        return true;
    has_failed = true;
    REQUIRE(frame->body_case == PCD__FRAME__BODY_SEGMENT ||
            frame->body_case == PCD__FRAME__BODY_BATCH);
    return true;
}

static void recall(int folder, uint32_t history_steps)
{
    Pcd__Selector all = PCD__SELECTOR__INIT;
    all.kind = PCD__SELECTOR__KIND__ALL;
    Pcd__RecallRequest request = PCD__RECALL_REQUEST__INIT;
    request.targets = (Pcd__Selector *[]){&all};
    request.n_targets = 1;
    request.since_ns = START_NS + (int64_t)NS_PER_S / 2;
    request.history_steps = history_steps;
    Ipc__Scope scope = IPC__SCOPE__INIT;
    scope.terms = (char *[]){"container:w*"};
    scope.n_terms = 1;
    Ipc__Grant grant = IPC__GRANT__INIT;
    grant.scopes = (Ipc__Scope *[]){&scope};
    grant.n_scopes = 1;
    Ipc__Recall order = IPC__RECALL__INIT;
    order.request = &request;
    order.grant = &grant;

    Pcd__Hello hello = PCD__HELLO__INIT;
    OWNED_FD stream = fuzz_file(NULL, 0);
    recaller_answer(&order, folder, stream, START_NS + 100 * (int64_t)NS_PER_S, &(struct error){0});
    g_autoptr(GMappedFile) answer = g_mapped_file_new_from_fd(stream, false, NULL);
    OWNED(profile) profile = profile_new();
    OWNED(loader) loader = loader_new(profile);
    load(loader, &(Pcd__Frame)WITH_BODY(pcd__frame, PCD__FRAME__BODY_HELLO, hello, &hello),
         &(struct error){0});
    if (!history_steps && g_mapped_file_get_length(answer))
        fuzz_read_frames(g_mapped_file_get_contents(answer), g_mapped_file_get_length(answer), true,
                         load, loader);
}

static bool fire(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const Ipc__Trigger *trigger,
                 const Pcd__Container *container, const char *reason)
{
    REQUIRE(container && *reason);
    return true;
}

static bool hear(void *triggers, Pcd__Frame *frame, G_GNUC_UNUSED struct error *err)
{
    triggers_hear(triggers, frame, 0);
    return true;
}

static void watch(const uint8_t *data, size_t size)
{
    Ipc__Trigger trigger = IPC__TRIGGER__INIT;
    trigger.cpu_above = trigger.throttled_above_percent = 0.1;
    Ipc__Recorder settings = IPC__RECORDER__INIT;
    settings.triggers = (Ipc__Trigger *[]){&trigger};
    settings.n_triggers = 1;
    OWNED(triggers) triggers = triggers_new(&settings, fire, NULL);
    fuzz_read_frames(data, size, true, hear, triggers);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    watch(data, size);
    g_autofree char *path = g_dir_make_tmp(NULL, NULL);
    OWNED_FD folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (int64_t i = 0; i <= (int64_t)(size % 2); i++) {
        int64_t later_ns = i * (int64_t)NS_PER_S;
        g_ptr_array_add(names,
                        store_file_name((struct store_file){START_NS + later_ns, later_ns, i}));
        OWNED_FD fd = openat(folder, names->pdata[i], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        struct error err;
        OWNED(pcprof_writer) writer = pcprof_writer_new(fd, &err);
        REQUIRE(writer && pcprof_writer_append(writer, data, size, true, &err));
    }
    recall(folder, 0);
    recall(folder, 16);
    for (guint i = 0; i < names->len; i++)
        unlinkat(folder, names->pdata[i], 0);
    rmdir(path);
    return 0;
}
