/* duration.c: the value of --duration. */
#include "fuzz.h"

#include "base/clock.h"
#include "commands/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    uint64_t duration_ns;
    struct error err;
    if (options_duration(text, &duration_ns, &err))
        REQUIRE(duration_ns <= NS_PER_S * 3600 * 24 * 366);
    else
        REQUIRE(err.kind == ERROR_USAGE);
    return 0;
}
