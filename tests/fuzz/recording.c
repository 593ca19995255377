/* recording.c: a recording's frames, uncompressed, through the loader, the analysis and every
 * export. */
#include "exports.h"
#include "load.h"

#include "stacks/roll.h"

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
    fuzz_load(profile, data, size);
    if (profile->series && profile_mode(profile)->kind == MODE_STACKS)
        write_roll(profile);
    if (profile->series)
        fuzz_exports(profile);
    return 0;
}
