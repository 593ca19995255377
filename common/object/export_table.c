#include "object/export_table.h"

#include <string.h>

enum {
    MAX_PROGRAM_HEADERS = 1024,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_CHAIN = 256,
    MAX_NAME_BYTES = 256,
};

struct hash_header {
    uint32_t n_buckets;
    uint32_t first_symbol;
    uint32_t n_filter_words;
    uint32_t filter_shift;
};

static uint64_t find_dynamic_segment(const struct elf_image *image)
{
    Elf *elf = elf_image_handle(image);
    GElf_Phdr segment;
    for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_DYNAMIC && gelf_getclass(elf) == ELFCLASS64)
            return segment.p_vaddr;
    return 0;
}

struct export_table export_table_of(const struct elf_image *image)
{
    struct export_table table = {.image = image};
    uint64_t dynamic = find_dynamic_segment(image);
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t size = dynamic ? elf_image_read_some(image, dynamic, entries, sizeof entries) : 0;
    for (size_t i = 0; i < size / sizeof *entries && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == DT_GNU_HASH)
            table.hashes = entries[i].d_un.d_ptr;
        else if (entries[i].d_tag == DT_SYMTAB)
            table.symbols = entries[i].d_un.d_ptr;
        else if (entries[i].d_tag == DT_STRTAB)
            table.names = entries[i].d_un.d_ptr;
    }
    return table;
}

static bool is_named(const struct export_table *table, uint64_t index, const char *name,
                     Elf64_Sym *symbol)
{
    char found[MAX_NAME_BYTES];
    size_t size = strlen(name) + 1;
    return size <= sizeof found &&
           elf_image_read(table->image, table->symbols + index * sizeof *symbol, symbol,
                          sizeof *symbol) &&
           elf_image_read(table->image, table->names + symbol->st_name, found, size) &&
           memcmp(found, name, size) == 0;
}

struct exported export_table_find(const struct export_table *table, const char *name)
{
    struct hash_header header;
    if (!table->hashes || !elf_image_read(table->image, table->hashes, &header, sizeof header) ||
        !header.n_buckets)
        return (struct exported){0};
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    uint64_t buckets = table->hashes + sizeof header + header.n_filter_words * sizeof(uint64_t);
    uint32_t first = 0;
    elf_image_read(table->image, buckets + hash % header.n_buckets * sizeof first, &first,
                   sizeof first);
    if (!first || first < header.first_symbol)
        return (struct exported){0};

    uint32_t chain[MAX_CHAIN];
    uint64_t start = buckets + ((uint64_t)header.n_buckets + first - header.first_symbol) * 4;
    size_t length = elf_image_read_some(table->image, start, chain, sizeof chain) / sizeof *chain;
    for (size_t i = 0; i < length; i++) {
        Elf64_Sym symbol;
        if ((chain[i] | 1) == (hash | 1) && is_named(table, first + i, name, &symbol) &&
            symbol.st_shndx != SHN_UNDEF)
            return (struct exported){symbol.st_value, symbol.st_size};
        if (chain[i] & 1) /* the last of its bucket */
            break;
    }
    return (struct exported){0};
}

bool export_table_int(const struct export_table *table, const char *name, int32_t *value)
{
    uint64_t address = export_table_find(table, name).address;
    if (address && !elf_image_read(table->image, address, value, sizeof *value))
        *value = 0;
    return address;
}
