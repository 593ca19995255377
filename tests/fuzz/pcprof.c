/* pcprof.c: a .pcprof file. Few changes survive zstd, so recording.c covers what lies within. */
#include "fuzz.h"

#include "profile/pcprof_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    OWNED(profile) profile = profile_new();
    OWNED(loader) loader = loader_new(profile);
    g_autoptr(GByteArray) frames = g_byte_array_new();
    struct error err;
    if (pcprof_reader_read(loader, fd, frames, &err))
        REQUIRE(profile->series && frames->len);
    else
        REQUIRE(*err.cause);
    return 0;
}
