/* os_release.c: a container's os-release, whose words may end up in a command to be pasted. */
#include "fuzz.h"

#include "worker/os_release.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    g_autofree char *text = os_release_distribution(fd);
    for (const char *at = text; at && *at; at++)
        REQUIRE(g_ascii_isalnum(*at) || (at != text && strchr("._- ", *at)));
    REQUIRE(!text || (*text && strchr(text, ' ') == strrchr(text, ' ')));
    return 0;
}
