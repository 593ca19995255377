/* address.c: the value of --listen and --host. */
#include "fuzz.h"

#include "stream/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    struct address address;
    struct error err;
    if (!address_parse(text, &address, &err))
        REQUIRE(err.kind == ERROR_USAGE && *err.hint);
    else if (address.kind == ADDRESS_UNIX)
        REQUIRE(*address.path.sun_path && !address.path.sun_path[sizeof address.path.sun_path - 1]);
    else
        REQUIRE(*address.host && address.port > 0 && address.port <= UINT16_MAX);
    return 0;
}
