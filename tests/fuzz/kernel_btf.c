/* kernel_btf.c: the kernel's description of its own types. */
#include "fuzz.h"

#include "broker/bpf/kernel_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct live_layout layout;
    struct error err = {0};
    REQUIRE(kernel_layout_parse(data, size, &layout, &err) || *err.cause);
    return 0;
}
