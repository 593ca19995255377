/* live_record.c: one record of the BPF sampler. */
#include "fuzz.h"

#include "ipc/live_sample.h"
#include "worker/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct record record;
    if (!record_decode_live((struct span){data, size}, &record))
        return 0;
    REQUIRE(record.sample.weight > 0);
    struct stack_range ranges[LIVE_MAX_RUNS];
    for (size_t i = record_stack_ranges(&record, ranges); i-- > 0;) {
        size_t offset = (size_t)(ranges[i].bytes - data);
        REQUIRE(offset <= size && ranges[i].size <= size - offset);
    }
    return 0;
}
