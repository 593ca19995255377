/* go_tables.c: an ELF file with Go's tables, asked about the start of its text. */
#include "fuzz.h"

#include "object/go_module.h"
#include "object/go_table.h"

enum {
    N_PROBES = 24,
    /* Where the seeds of Go 1.16, whose tables hold whole addresses, have their code. */
    USUAL_TEXT = 0x10000,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(elf_image) image = elf_image_new(fd, &err);
    OWNED(go_table) table = image ? go_table_new(image) : NULL;
    struct go_module module;
    if (!table || !go_module_find(image, &module))
        return 0;
    for (uint64_t i = 0; i < N_PROBES; i++) {
        uint64_t address = (module.text ? module.text : USUAL_TEXT) + 3 * i;
        struct go_place place;
        if (go_table_place(table, address, &place))
            REQUIRE(place.entry <= address && *place.function);
        g_autoptr(GArray) frames = go_table_frames(table, address);
        for (guint k = 0; frames && k < frames->len; k++)
            REQUIRE(*g_array_index(frames, struct go_frame, k).function);
    }
    return 0;
}
