/* store_name.c: the name of a file in the flight recorder's folder. */
#include "../fuzz.h"

#include "ipc/store_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *name = fuzz_text(data, size);
    struct store_file file;
    if (store_file_parse(name, &file))
        REQUIRE(file.unix_ns >= 0 && file.store_ns >= 0 && !strchr(name, '/'));
    return 0;
}
