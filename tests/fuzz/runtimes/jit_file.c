/* jit_file.c: a perf map, and a jitdump, read when half written and again when whole. */
#include "fuzz.h"

#include "base/clock.h"
#include "worker/runtimes/jit_file.h"

static void read_as(jit_parse_fn *parse, const uint8_t *data, size_t size)
{
    OWNED(glossary) glossary = glossary_new();
    OWNED(memory_cache) ration = memory_cache_new();
    OWNED(jit_map) map = jit_map_new(glossary);
    OWNED_FD fd = fuzz_file(data, size / 2);
    struct jit_file file = {.fd = fd};
    REQUIRE(jit_file_catch_up(&file, parse, map, ration, clock_now_ns()));
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);
    jit_file_catch_up(&file, parse, map, ration, clock_now_ns());
    for (uint64_t address = 0x1000; address < 0x1100; address += 8) {
        const struct site *site = jit_map_find(map, address, address % 16 ? UINT64_MAX : 5);
        const char *name = site ? site->name->lines[0].function : "";
        REQUIRE(!*name || memmem(data, size, name, strlen(name)));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as(perf_map_parse, data, size);
    read_as(jit_dump_parse, data, size);
    return 0;
}
