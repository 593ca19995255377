/* recording.c: a recording's frames, uncompressed, through the loader, the analysis and every
 * export. */
#include "exports.h"

#include "profile/loader.h"
#include "stacks/roll.h"
#include "stream/frame.h"
#include "stream/message.h"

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

static void write_roll(struct profile *profile)
{
    OWNED(analysis) analysis = analysis_new(profile);
    g_autoptr(GPtrArray) groups = roll_call(profile, analysis->functions);
    g_autoptr(GString) out = g_string_new(NULL);
    roll_write_text(groups, profile, analysis->functions, out);
    roll_write_json(groups, profile, analysis->functions, out);
    REQUIRE(g_utf8_validate_len(out->str, out->len, NULL) && !strchr(out->str, '\033'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    load(profile, data, size);
    if (profile->series && profile_mode(profile)->kind == MODE_STACKS)
        write_roll(profile);
    if (profile->series)
        fuzz_exports(profile);
    return 0;
}
