/* pprof.c: an uncompressed pprof, through the reader and every export. */
#include "../exports.h"

#include "profile/pprof_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED(profile) profile = profile_new();
    OWNED(importer) importer = importer_new(profile);
    profile->origin = PROFILE_PPROF;
    profile->imported_from = "input";
    struct error err;
    if (pprof_reader_read(importer, data, size, &err) && importer_finish(importer, NULL, &err))
        fuzz_exports(profile);
    return 0;
}
