/* profile_file.c: a file of any kind, packed or not. It gives a profile or a cause. */
#include "../fuzz.h"

#include "profile/profile_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err = {0};
    OWNED(profile) profile = profile_file_read_fd(fd, "input", NULL, NULL, &err);
    REQUIRE(profile ? profile->series != NULL : *err.cause != '\0');
    return 0;
}
