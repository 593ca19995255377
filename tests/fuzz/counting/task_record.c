/* task_record.c: a record of a counted thread, whose name the thread chooses. */
#include "fuzz.h"

#include "broker/counting/task_record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct task_record record;
    if (task_record_decode((struct span){data, size}, &record))
        REQUIRE(size >= 2 * sizeof(uint64_t) && memchr(record.name, 0, sizeof record.name));
    return 0;
}
