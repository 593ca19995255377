/* web_host.c: the Host header. */
#include "../fuzz.h"

#include "web/server/guard.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *host = fuzz_text(data, size);
    bool is_known_when_bound = guard_knows_host(&(struct guard){.bound_name = "node"}, host);
    if (guard_knows_host(&(struct guard){0}, host))
        REQUIRE(is_known_when_bound &&
                g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[[0:.]+1\\])(:\\d+)?$", host,
                                     G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0));
    return 0;
}
