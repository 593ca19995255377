#include "object/go_module.h"

#include "base/cursor.h"

enum {
    CHUNK_BYTES = 48 << 10, /* a whole number of words, and of relocations */
    HEADER_BYTES = 72,
    MAX_CANDIDATES = 16,
    /* Words of the runtime's moduledata. */
    WORD_HEADER = 0,
    WORD_NAMES = 1,
    WORD_TEXT = 22,
    WORD_DATA_BASE_1_18 = 38,
    WORD_DATA_BASE_1_20 = 40,
    N_WORDS = WORD_DATA_BASE_1_20 + GO_MAX_DATA_BASES,
};

static const uint32_t magics[] = {
    [GO_1_16] = 0xfffffffa,
    [GO_1_18] = 0xfffffff0,
    [GO_1_20] = 0xfffffff1,
};

/* Gives the records of a loaded section one by one, without holding it in memory. */
struct scan {
    const struct elf_image *image;
    uint64_t next;
    uint64_t end;
    struct cursor chunk;
    uint8_t bytes[CHUNK_BYTES];
};

static struct scan *scan_new(const struct elf_image *image, const char *section)
{
    struct scan *scan = g_new0(struct scan, 1);
    GElf_Shdr header;
    scan->image = image;
    if (elf_image_section(image, section, &header)) {
        scan->next = header.sh_addr;
        scan->end = header.sh_addr + MIN(header.sh_size, ELF_MAX_TABLE_BYTES);
    }
    return scan;
}

/* Whether `chunk` holds another record, whose address is then `address`. */
static bool scan_has(struct scan *scan, size_t record_bytes, uint64_t *address)
{
    if (scan->chunk.left < record_bytes && scan->next < scan->end) {
        size_t size = elf_image_read_some(scan->image, scan->next, scan->bytes,
                                          MIN(CHUNK_BYTES, scan->end - scan->next));
        scan->chunk = cursor_over(scan->bytes, size);
        scan->next += size;
    }
    *address = scan->next - scan->chunk.left;
    return scan->chunk.left >= record_bytes;
}

static bool read_header(const struct elf_image *image, uint64_t address, struct go_module *module)
{
    uint8_t bytes[HEADER_BYTES];
    struct cursor c = cursor_over(bytes, elf_image_read_some(image, address, bytes, sizeof bytes));
    uint32_t magic = cursor_u32(&c);
    uint16_t padding = cursor_u16(&c);
    *module = (struct go_module){0};
    module->instruction_bytes = cursor_u8(&c);
    size_t word = module->word_bytes = cursor_u8(&c);
    while (module->layout < GO_1_20 && magics[module->layout] != magic)
        module->layout++;
    if (magics[module->layout] != magic || padding || (word != 4 && word != 8) ||
        !module->instruction_bytes || module->instruction_bytes > 4)
        return false;

    module->n_functions = cursor_number(&c, word);
    cursor_number(&c, word);
    module->text = module->layout == GO_1_16 ? 0 : cursor_number(&c, word);
    uint64_t *parts[] = {&module->names, &module->units, &module->files, &module->value_tables,
                         &module->functions};
    uint64_t previous = address;
    for (size_t i = 0; i < COUNT_OF(parts); previous = *parts[i++]) {
        *parts[i] = address + cursor_number(&c, word);
        if (*parts[i] <= previous)
            return false;
    }
    return !c.overrun && module->n_functions && module->n_functions <= UINT32_MAX;
}

/* An external linker leaves the table of a position-independent file no section of its own. */
static bool search_for_header(const struct elf_image *image, struct go_module *module,
                              uint64_t *address)
{
    g_autofree struct scan *scan = scan_new(image, ".data.rel.ro");
    for (int n_tried = 0; n_tried < MAX_CANDIDATES && scan_has(scan, sizeof(uint32_t), address);) {
        uint32_t magic = cursor_u32(&scan->chunk);
        if (magic != magics[GO_1_16] && magic != magics[GO_1_18] && magic != magics[GO_1_20])
            continue;
        /* Small negative numbers look the same, but go on with more ones. */
        struct cursor rest = scan->chunk;
        if (cursor_u16(&rest))
            continue;
        if (read_header(image, *address, module))
            return true;
        n_tried++;
    }
    return false;
}

static bool find_header(const struct elf_image *image, struct go_module *module, uint64_t *address)
{
    GElf_Shdr section;
    if (elf_image_section(image, ".gopclntab", &section) ||
        elf_image_section(image, ".data.rel.ro.gopclntab", &section)) {
        *address = section.sh_addr;
        return read_header(image, *address, module);
    }
    return elf_image_section(image, ".go.buildinfo", &section) &&
           search_for_header(image, module, address);
}

static bool is_module_data(const uint64_t *words, uint64_t header, const struct go_module *module)
{
    return words[WORD_HEADER] == header && words[WORD_NAMES] == module->names;
}

static bool read_stored_words(const struct elf_image *image, const char *section, uint64_t header,
                              const struct go_module *module, uint64_t *words)
{
    g_autofree struct scan *scan = scan_new(image, section);
    uint64_t address;
    for (int n_tried = 0;
         n_tried < MAX_CANDIDATES && scan_has(scan, module->word_bytes, &address);) {
        if (cursor_number(&scan->chunk, module->word_bytes) != header)
            continue;
        uint8_t bytes[N_WORDS * sizeof(uint64_t)];
        struct cursor c =
            cursor_over(bytes, elf_image_read_some(image, address, bytes, sizeof bytes));
        for (size_t i = 0; i < N_WORDS; i++)
            words[i] = cursor_number(&c, module->word_bytes);
        if (is_module_data(words, header, module))
            return true;
        n_tried++;
    }
    return false;
}

static bool next_relocation(struct scan *scan, uint64_t *place, uint64_t *value)
{
    if (!scan_has(scan, sizeof(Elf64_Rela), place))
        return false;
    *place = cursor_u64(&scan->chunk);
    cursor_u64(&scan->chunk);
    *value = cursor_u64(&scan->chunk);
    return true;
}

/* Some linkers store zeros where the loader is to put pointers. */
static bool read_relocated_words(const struct elf_image *image, const char *section,
                                 uint64_t header, const struct go_module *module, uint64_t *words)
{
    g_autofree struct scan *first = scan_new(image, section);
    uint64_t start = 0;
    uint64_t value = 0;
    while (value != header)
        if (!next_relocation(first, &start, &value))
            return false;

    g_autofree struct scan *second = scan_new(image, section);
    memset(words, 0, N_WORDS * sizeof *words);
    for (uint64_t place; next_relocation(second, &place, &value);)
        if (place - start < N_WORDS * sizeof *words)
            words[(place - start) / sizeof *words] = value;
    return is_module_data(words, header, module);
}

bool go_module_find(const struct elf_image *image, struct go_module *module)
{
    uint64_t header = 0;
    if (!find_header(image, module, &header))
        return false;
    if (module->layout == GO_1_16)
        return true; /* its tables hold whole addresses */

    uint64_t words[N_WORDS];
    if (read_stored_words(image, ".go.module", header, module, words) ||
        read_stored_words(image, ".noptrdata", header, module, words) ||
        read_relocated_words(image, ".rela.dyn", header, module, words) ||
        read_relocated_words(image, ".rela", header, module, words)) {
        module->text = words[WORD_TEXT];
        size_t first = module->layout == GO_1_18 ? WORD_DATA_BASE_1_18 : WORD_DATA_BASE_1_20;
        memcpy(module->data_bases, words + first, sizeof module->data_bases);
    }
    return module->text;
}
