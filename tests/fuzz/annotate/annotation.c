/* annotation.c: a recording's frames, uncompressed, through the annotation of each function. */
#include "fuzz.h"

#include "annotate/annotation.h"
#include "annotate/function_choice.h"
#include "profile/loader.h"

#include <jansson.h>

enum {
    MAX_FUNCTIONS = 8
};

static void load(struct profile *profile, const uint8_t *data, size_t size)
{
    OWNED(loader) loader = loader_new(profile);
    OWNED(frame_reader) reader = frame_reader_new(NULL);
    frame_reader_feed(reader, data, size);
    struct frame bytes;
    struct error err;
    while (frame_reader_next(reader, &bytes, &err) == FRAME_READY) {
        OWNED_MESSAGE(Pcd__Frame) frame =
            message_unpack(&pcd__frame__descriptor, bytes.bytes, bytes.size, &err);
        if (!frame || !loader_add(loader, frame, &err))
            break;
    }
    loader_end_recording(loader);
}

static void annotate(const struct analysis *analysis, struct profile *profile, const char *name)
{
    struct error err;
    uint32_t function;
    if (!function_choose(analysis, name, NULL, &function, &err))
        return;
    OWNED(annotation) annotation = annotation_new(analysis, profile, function);
    g_autoptr(GString) text = g_string_new(NULL);
    annotation_write_text(annotation, false, text);
    REQUIRE(g_utf8_validate_len(text->str, text->len, NULL) && !strchr(text->str, '\033'));
    g_autoptr(GString) json = g_string_new(NULL);
    annotation_write_json(annotation, json);
    json_auto_t *document = json_loadb(json->str, json->len, 0, NULL);
    REQUIRE(json_object_size(document));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    load(profile, data, size);
    if (!profile->series)
        return 0;
    OWNED(analysis) analysis = analysis_new(profile);
    for (size_t i = 0; i < MIN(function_table_size(analysis->functions), MAX_FUNCTIONS); i++) {
        g_autofree char *bare =
            function_bare_name(function_table_get(analysis->functions, i)->name);
        annotate(analysis, profile, bare);
    }
    return 0;
}
