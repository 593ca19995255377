/* perf_record.c: one record of a perf ring. */
#include "fuzz.h"

#include "worker/record.h"

static bool lies_within(struct span part, struct span whole)
{
    return !part.size || (part.bytes >= whole.bytes && part.size <= whole.size &&
                          (size_t)(part.bytes - whole.bytes) <= whole.size - part.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span raw = {data, size};
    for (int has_period = 0; has_period <= 1; has_period++) {
        struct record record;
        if (!record_decode(raw, has_period, &record))
            continue;
        REQUIRE(lies_within(record.data, raw) && lies_within(record.kernel_chain, raw));
        if (record.kind == RECORD_MAP || record.kind == RECORD_EXEC || record.kind == RECORD_RENAME)
            REQUIRE(strlen((const char *)record.data.bytes) + 1 == record.data.size);
    }
    return 0;
}
