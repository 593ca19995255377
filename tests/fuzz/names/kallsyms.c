/* kallsyms.c: the text of /proc/kallsyms, asked about each address that it lists. */
#include "fuzz.h"

#include "symbols/kernel_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(kernel_symbols) symbols = kernel_symbols_new(fd, &err);
    g_autofree char *text = fuzz_text(data, size);
    for (const char *line = text; symbols && line; line = strchr(line + !!*line, '\n')) {
        const char *name = kernel_symbols_find(symbols, strtoull(line, NULL, 16));
        REQUIRE(!name || !strpbrk(name, "\t\n"));
    }
    return 0;
}
