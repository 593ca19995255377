/* event_spec.c: the event that a client names, which the broker parses as root. */
#include "fuzz.h"

#include "broker/events/event_spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    struct event_spec spec;
    struct error err;
    if (event_spec_parse(text, true, &spec, &err))
        REQUIRE(spec.precision <= 3 && !strchr(text, '/'));
    else
        REQUIRE(err.kind == ERROR_USAGE);
    return 0;
}
