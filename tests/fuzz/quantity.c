/* quantity.c: durations and sizes. */
#include "fuzz.h"

#include "base/clock.h"
#include "base/quantity.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size);
    uint64_t amount;
    if (quantity_duration(text, &amount))
        REQUIRE(amount <= NS_PER_S * 3600 * 24 * 366 && strpbrk(text, "0123456789"));
    if (quantity_bytes(text, &amount))
        REQUIRE(amount <= UINT64_C(1) << 50 && strpbrk(text, "0123456789"));
    return 0;
}
