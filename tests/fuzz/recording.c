/* recording.c: a recording's frames, uncompressed, through the loader, the analysis and every
 * export. */
#include "fuzz.h"

#include "analysis/analysis.h"
#include "export/format.h"
#include "profile/loader.h"
#include "stream/frame.h"
#include "stream/message.h"

#include <jansson.h>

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
            break; /* what came before must still be sound */
    }
    loader_end_recording(loader);
}

static void export(const struct analysis *analysis, format_write_fn *write, bool is_binary)
{
    g_autoptr(GString) out = g_string_new(NULL);
    write(analysis, out);
    REQUIRE(is_binary ||
            (g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033')));
    if (write == json_write) {
        json_auto_t *document = json_loadb(out->str, out->len, 0, NULL);
        REQUIRE(json_object_size(document));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    load(profile, data, size);
    if (!profile->series)
        return 0;
    OWNED(analysis) analysis = analysis_new(profile);
    g_autofree char *list = format_names();
    g_auto(GStrv) names = g_strsplit(list, ", ", -1);
    for (char **name = names; *name; name++) {
        struct error err;
        const struct format *format = format_by_name(*name, &err);
        if (format->write)
            export(analysis, format->write, format->is_binary);
    }
    export(analysis, text_write_screen, false);
    return 0;
}
