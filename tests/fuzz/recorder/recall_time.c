/* recall_time.c: --since and --until, on a line each. */
#include "../fuzz.h"

#include "recall/moment.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    char *until = strchrnul(text, '\n');
    if (*until)
        *until++ = '\0';
    g_autoptr(GDateTime) now = g_date_time_new_utc(2026, 1, 2, 14, 20, 0);
    struct moments moments;
    struct error err;
    if (moments_parse(text, until, now, &moments, &err))
        REQUIRE(moments.since_ns != 0 && moments.since_ns != moments.until_ns);
    return 0;
}
