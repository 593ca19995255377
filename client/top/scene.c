#include "top/scene.h"

#include "profile/loader.h"

static bool load(struct scene *scene, struct error *err)
{
    OWNED(loader) loader = loader_new(scene->profile);
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    frame_reader_feed(reader, scene->frames->data, scene->frames->len);
    struct frame bytes;
    enum frame_status status;
    while ((status = frame_reader_next(reader, &bytes, err)) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, err);
        if (!frame || !loader_add(loader, frame, err))
            return false;
    }
    loader_end_recording(loader);
    return status != FRAME_BAD &&
           (scene->profile->series ||
            error_set(err, ERROR_MALFORMED, 0, NULL, "the recording has no segment"));
}

struct scene *scene_new(const struct history *history, uint64_t span_ns, struct error *err)
{
    OWNED(scene) scene = g_new0(struct scene, 1);
    scene->frames = g_byte_array_new();
    scene->profile = profile_new();
    scene->through_ns = history_through_ns(history);
    history_replay(history, span_ns, scene->frames);
    if (!load(scene, err)) {
        error_prefix(err, "pcd's stream cannot be used");
        return NULL;
    }
    scene->analysis = analysis_new(scene->profile);
    return MOVE(scene);
}

void scene_free(struct scene *scene)
{
    if (!scene)
        return;
    analysis_free(scene->analysis);
    profile_free(scene->profile);
    g_byte_array_unref(scene->frames);
    g_free(scene);
}
