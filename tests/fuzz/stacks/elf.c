/* elf.c: a container's ELF file, unwound at offsets all over it. The file's last bytes
 * double as the stack. */
#include "fuzz.h"
#include "libelf_leak.h"

#include "object/function_index.h"
#include "worker/unwind/unwinder.h"

enum {
    MAX_PROBES = 16,
    MAX_FRAMES = 16,
    STACK_START = 0x7000,
    STACK_BYTES = 256,
};

/* Offsets stand for addresses, as if the whole file were mapped at 0. */
static struct unwind_code find(void *book, uint64_t offset, enum arrival arrival)
{
    struct rule_memo memo = {0};
    if (arrival == ARRIVAL_DOUBTED && !rule_book_may_return_after(book, offset, &memo))
        return (struct unwind_code){0};
    return (struct unwind_code){.frame = book,
                                .rule = rule_book_find(book, offset, arrival, &memo)};
}

static void walk_from(struct rule_book *book, const struct architecture *architecture,
                      uint64_t offset, const struct stack_range *stack)
{
    struct registers registers = {0};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, i, STACK_START + 16);
    registers_set(&registers, REGISTER_SP, STACK_START);
    registers_set(&registers, REGISTER_PC, offset);
    void *frames[MAX_FRAMES];
    struct unwinder unwinder = {.architecture = architecture,
                                .find = find,
                                .context = book,
                                .chain = {stack->bytes, stack->size / sizeof(uint64_t)},
                                .frames = frames,
                                .max_frames = MAX_FRAMES};
    unwinder_walk(&unwinder, &registers,
                  &(struct stack_memory){stack, 1, architecture->word_bytes});
    REQUIRE(unwinder.n_frames >= 1 && unwinder.n_frames <= MAX_FRAMES);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED_FD fd = fuzz_file(data, size);
    struct error err;
    OWNED(elf_image) image = elf_image_new(fd, &err);
    const struct architecture *architecture = image ? elf_image_architecture(image) : NULL;
    OWNED(function_index) functions = image ? function_index_new(image) : NULL;
    OWNED(rule_book) book = rule_book_new(fd);

    size_t stack_bytes = MIN(size, STACK_BYTES);
    struct stack_range stack = {STACK_START, data + size - stack_bytes, stack_bytes};
    /* In the small files of the corpus, code is a few bytes among much else. */
    GElf_Shdr text = {0};
    if (!image || !elf_image_section(image, ".text", &text) || text.sh_offset > size)
        text = (GElf_Shdr){.sh_size = size};
    for (uint64_t i = 0; i < MAX_PROBES; i++) {
        uint64_t offset = text.sh_offset + MIN(text.sh_size, size) * i / MAX_PROBES;
        uint64_t address;
        uint64_t start;
        if (image && elf_image_address_of(image, offset, &address) &&
            function_index_find(functions, address, &start))
            REQUIRE(start <= address);
        if (rule_book_open(book, offset, &err))
            walk_from(book, architecture ? architecture : &architecture_x86_64, offset, &stack);
    }
    return 0;
}
