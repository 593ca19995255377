/* symbolizer.c: an ELF file, named at offsets all over it: as a mapped file, and as a debug file
 * alone. It doubles as its own .dwo file. */
#include "fuzz.h"

#include "symbols/symbolizer.h"

enum {
    MAX_PROBES = 512,
    MOST_DWARF_BYTES = 1 << 20,
};

static int open_self(void *fd, G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *folder,
                     unsigned attempt)
{
    return attempt ? -1 : dup(*(int *)fd);
}

static void probe(const struct symbolizer_files *files, size_t size)
{
    struct error err;
    OWNED(symbolizer) symbolizer = symbolizer_new(files, &err);
    for (uint64_t offset = 0; symbolizer && offset < size; offset += size / MAX_PROBES + 1) {
        uint64_t address = offset;
        symbolizer_address_of(symbolizer, offset, &address);
        g_autoptr(GArray) frames = symbolizer_find(symbolizer, address);
        for (guint i = 0; i < frames->len; i++)
            REQUIRE(*g_array_index(frames, struct source_frame, i).function);
        REQUIRE(symbolizer_dwarf_bytes(symbolizer) <= MOST_DWARF_BYTES);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    probe(&(struct symbolizer_files){fd, -1, -1, open_self, &fd, MOST_DWARF_BYTES, NULL}, size);
    probe(&(struct symbolizer_files){-1, fd, fd, open_self, &fd, MOST_DWARF_BYTES, NULL}, size);
    return 0;
}
