/* elf.c: a container's ELF file, named and unwound at offsets all over it. The file's last bytes
 * double as the stack. */
#include "fuzz.h"

#include "namer/name_source.h"
#include "object/unwind_table.h"
#include "worker/unwind/unwinder.h"

enum {
    MAX_PROBES = 256,
    MAX_FRAMES = 16,
    STACK_START = 0x7000,
    STACK_BYTES = 256,
};

/* Where it finds no .eh_frame section, libdw has libelf load the whole file. libelf 0.188 then
 * never frees the sections that it had read before. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct unwind_code find(void *table, uint64_t address)
{
    return (struct unwind_code){.frame = table, .rule = unwind_table_find(table, address)};
}

static void walk_from(struct unwind_table *table, uint64_t address, const struct stack_range *stack)
{
    struct registers registers = {0};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, i, STACK_START + 16);
    registers_set(&registers, REGISTER_SP, STACK_START);
    registers_set(&registers, REGISTER_PC, address);
    void *frames[MAX_FRAMES];
    struct unwinder unwinder = {
        .find = find, .context = table, .frames = frames, .max_frames = MAX_FRAMES};
    unwinder_walk(&unwinder, registers, &(struct stack_memory){stack, 1});
    REQUIRE(unwinder.n_frames >= 1 && unwinder.n_frames <= MAX_FRAMES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(elf_image) image = elf_image_new(fd, &err);
    if (!image)
        return 0;
    OWNED(unwind_table) table = unwind_table_new(image);
    OWNED(name_source) names = name_source_new(dup(fd), false, &err);
    REQUIRE(names);

    size_t stack_bytes = MIN(size, STACK_BYTES);
    struct stack_range stack = {STACK_START, data + size - stack_bytes, stack_bytes};
    for (uint64_t offset = 0; offset < size; offset += size / MAX_PROBES + 1) {
        uint64_t function_offset = 0;
        g_free(name_source_find(names, offset, &function_offset));
        REQUIRE(function_offset <= offset);
        uint64_t address;
        if (elf_image_address_of(image, offset, &address))
            walk_from(table, address, &stack);
    }
    return 0;
}
