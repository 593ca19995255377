/* seeker.c: an ELF file in which functions are sought and their exits found. The name that was
 * typed is what follows its last NUL. */
#include "fuzz.h"
#include "libelf_leak.h"

#include <sys/socket.h>

#include "namer/seeker.h"
#include "symbols/function_exits.h"

enum {
    MAX_STARTS = 256,
    MOST_DWARF_BYTES = 1 << 20,
    MOST_NAME_BYTES = 1024,
};

static void find_exits(struct symbolizer *symbolizer, size_t size)
{
    for (uint64_t offset = 0; offset < size; offset += size / MAX_STARTS + 1) {
        uint64_t address = offset;
        struct error err;
        symbolizer_address_of(symbolizer, offset, &address);
        OWNED(function_exits) exits = function_exits_new(symbolizer, address, &err);
        REQUIRE(exits ? exits->entry >= address : *err.cause);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(symbolizer) symbolizer = symbolizer_new(
        &(struct symbolizer_files){fd, -1, -1, NULL, NULL, MOST_DWARF_BYTES, NULL}, &err);
    if (!symbolizer)
        return 0;
    find_exits(symbolizer, size);

    const uint8_t *end = memrchr(data, 0, size);
    size_t skipped = end ? (size_t)(end - data) + 1 : 0;
    g_autofree char *name = fuzz_text(data + skipped, MIN(size - skipped, MOST_NAME_BYTES));
    Ipc__NameRequest request = IPC__NAME_REQUEST__INIT;
    request.sought = &name;
    request.n_sought = request.is_typed = 1;
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends) == 0);
    seeker_answer(symbolizer, &request, ends[0], &err);
    fd_close(&ends[0]);
    fd_close(&ends[1]);
    return 0;
}
