/* runtime_exports.c: a container's ELF file, asked whether it is a runtime. */
#include "fuzz.h"

#include "worker/runtimes/runtime_kind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(elf_image) image = elf_image_new(fd, &err);
    if (!image)
        return 0;
    struct export_table exports = export_table_of(image);
    REQUIRE(!export_table_find(&exports, "absent").address || memmem(data, size, "absent", 7));
    const struct runtime_kind *kinds[] = {&hotspot_kind, &python_kind, &v8_kind};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        g_autofree struct runtime_build *build = kinds[i]->study(&exports);
        REQUIRE(!build || !*build->problem.cause || *build->problem.hint);
    }
    return 0;
}
