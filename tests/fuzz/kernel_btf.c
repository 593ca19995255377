/* kernel_btf.c: the kernel's description of its own types. */
#include "fuzz.h"

#include "broker/bpf/kernel_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct live_settings settings;
    struct error err = {0};
    REQUIRE(kernel_layout_parse(data, size, true, &settings, &err) || *err.cause);
    return 0;
}
