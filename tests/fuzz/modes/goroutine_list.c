/* goroutine_list.c: an ELF file, which is also the memory of its process from HEAP on. */
#include "fuzz.h"

#include "worker/modes/goroutine_list.h"

#define HEAP (UINT64_C(1) << 32)

enum {
    MOST_PICKED = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    OWNED_FD memory = fuzz_file(data, size);
    REQUIRE(pwrite(memory, data, size, HEAP) == (ssize_t)size);
    struct error err;
    OWNED(elf_image) image = elf_image_new(fd, &err);
    uint64_t list = image ? goroutine_list_find(memory, image, HEAP) : 0;
    uint64_t stride = 1;
    g_autoptr(GArray) picked = goroutine_list_pick(memory, list, MOST_PICKED, &stride);
    REQUIRE(stride && picked->len <= MOST_PICKED);
    for (guint i = 0; i < picked->len; i++) {
        struct goroutine goroutine;
        uint64_t address = g_array_index(picked, uint64_t, i);
        REQUIRE(!goroutine_read(memory, address, &goroutine) || goroutine.self == address);
    }
    return 0;
}
