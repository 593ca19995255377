#include "symbols/section_table.h"

#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include "base/cursor.h"

enum {
    UNCOMPRESSED = 0,
    COMPRESSED_ZLIB = ELFCOMPRESS_ZLIB,
    COMPRESSED_ZSTD = 2, /* which elf.h names only from glibc 2.37 */
    COMPRESSED_OTHERWISE = 0xff,
    MAX_SECTIONS = 4096, /* a linked file has a few dozen */
    MAX_NAME_BYTES = 4 << 20,
    CHUNK_BYTES = 64 << 10,
};

struct section_table {
    int fd; /* -1 for a file in memory */
    Elf *elf;
    size_t names; /* the index of the section that holds them, or SHN_UNDEF */
};

static struct section_table *open_table(int fd, Elf *elf, struct error *err)
{
    OWNED(section_table) table = g_new0(struct section_table, 1);
    table->fd = fd;
    table->elf = elf;
    const char *ident = elf_getident(elf, NULL);
    if (!ident || ident[EI_DATA] != ELFDATA2LSB) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "it is not a linked, little-endian ELF file");
        return NULL;
    }
    GElf_Shdr names;
    if (elf_getshdrstrndx(elf, &table->names) != 0 ||
        !gelf_getshdr(elf_getscn(elf, table->names), &names) || names.sh_size > MAX_NAME_BYTES ||
        names.sh_flags & SHF_COMPRESSED)
        table->names = SHN_UNDEF;
    return MOVE(table);
}

/* libelf sets memory aside for each section as it opens a file, so the count must fit the header.
 */
static bool has_few_sections(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    return header.wide.e_ident[EI_CLASS] == ELFCLASS64
               ? header.wide.e_shnum || !header.wide.e_shoff
               : header.narrow.e_shnum || !header.narrow.e_shoff;
}

struct section_table *section_table_new(int fd, struct error *err)
{
    elf_version(EV_CURRENT);
    return open_table(fd, has_few_sections(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL, err);
}

struct section_table *section_table_new_in_memory(Elf *elf, struct error *err)
{
    return open_table(-1, elf, err);
}

void section_table_free(struct section_table *table)
{
    if (table && table->fd >= 0)
        elf_end(table->elf);
    g_free(table);
}

Elf *section_table_handle(const struct section_table *table)
{
    return table->elf;
}

static bool read_exactly(const struct section_table *table, uint64_t offset, uint8_t *into,
                         size_t size)
{
    if (table->fd < 0) {
        struct cursor c = {0};
        c.at = (const uint8_t *)elf_rawfile(table->elf, &c.left);
        cursor_take(&c, offset, 1);
        const uint8_t *bytes = cursor_take(&c, size, 1);
        return bytes && memcpy(into, bytes, size);
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(table->fd, into + done, size - done, (off_t)(offset + done));
        if (count <= 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

/* Moves a compressed section's start past its header, which has the true size. */
static void read_compression(const struct section_table *table, bool old_style,
                             struct section *section)
{
    bool wide = gelf_getclass(table->elf) == ELFCLASS64 && !old_style;
    uint8_t header[sizeof(Elf64_Chdr)];
    size_t size = wide ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    section->compression = COMPRESSED_OTHERWISE;
    if (section->stored_size < size || !read_exactly(table, section->stored_offset, header, size))
        return;
    section->stored_offset += size;
    section->stored_size -= size;

    struct cursor c = cursor_over(header, size);
    if (old_style) {
        if (memcmp(cursor_take(&c, 4, 1), "ZLIB", 4) == 0)
            section->compression = COMPRESSED_ZLIB;
        section->size = GUINT64_FROM_BE(cursor_u64(&c));
        return;
    }
    uint32_t type = (uint32_t)cursor_number(&c, wide ? 8 : 4);
    section->compression = type == UNCOMPRESSED ? COMPRESSED_OTHERWISE : type;
    section->size = cursor_number(&c, wide ? 8 : 4);
}

bool section_table_find(const struct section_table *table, const char *name,
                        struct section *section)
{
    Elf_Scn *candidate = NULL;
    for (int i = 0; i < MAX_SECTIONS && (candidate = elf_nextscn(table->elf, candidate)); i++) {
        GElf_Shdr header;
        const char *found = gelf_getshdr(candidate, &header)
                                ? elf_strptr(table->elf, table->names, header.sh_name)
                                : NULL;
        if (!found)
            continue;
        bool old_style = g_str_has_prefix(found, ".zdebug_") && strcmp(found + 2, name + 1) == 0;
        if (!old_style && strcmp(found, name) != 0)
            continue;
        *section = (struct section){
            .name = found,
            .address = header.sh_addr,
            .size = header.sh_size,
            .stored_offset = header.sh_offset,
            .stored_size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size,
        };
        if (section_has_bytes(section) && (old_style || header.sh_flags & SHF_COMPRESSED))
            read_compression(table, old_style, section);
        return true;
    }
    return false;
}

bool section_has_bytes(const struct section *section)
{
    return section->stored_size > 0;
}

static bool inflate_section(const struct section *section, const uint8_t *stored, void *into)
{
    if (section->compression == COMPRESSED_ZSTD)
        return ZSTD_decompress(into, section->size, stored, section->stored_size) == section->size;
    /* zlib takes twice as long, and libc's DWARF alone is 8 MiB. */
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole =
        inflater && libdeflate_zlib_decompress(inflater, stored, section->stored_size, into,
                                               section->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

bool section_table_read(const struct section_table *table, const struct section *section,
                        void *into, struct error *err)
{
    g_autofree uint8_t *stored = NULL;
    if (section->compression == COMPRESSED_ZLIB || section->compression == COMPRESSED_ZSTD) {
        /* Neither method makes data much longer, so the caller's bound holds for this too. */
        if (section->stored_size / 2 > section->size + 1024 ||
            !(stored = g_try_malloc(section->stored_size)))
            return error_set(err, ERROR_LIMIT, 0, NULL, "%s is too large", section->name);
    } else if (section->compression != UNCOMPRESSED) {
        return error_set(err, ERROR_UNSUPPORTED, 0, NULL, "%s is compressed in an unknown way",
                         section->name);
    }
    if (!section_has_bytes(section) ||
        !read_exactly(table, section->stored_offset, stored ? stored : into, section->stored_size))
        return error_set(err, ERROR_MALFORMED, 0, NULL, "%s is cut short", section->name);
    return !stored || inflate_section(section, stored, into) ||
           error_set(err, ERROR_MALFORMED, 0, NULL, "%s does not inflate", section->name);
}

bool section_table_reads_as(const struct section_table *table, const struct section *section,
                            const uint8_t *bytes)
{
    if (section->compression != UNCOMPRESSED) {
        g_autofree uint8_t *whole = g_try_malloc(section->size);
        return whole && section_table_read(table, section, whole, &(struct error){0}) &&
               memcmp(whole, bytes, section->size) == 0;
    }
    /* Fresh memory for all of it would cost several times what the reading does. */
    uint8_t chunk[CHUNK_BYTES];
    for (uint64_t at = 0; at < section->size; at += sizeof chunk) {
        size_t size = MIN(section->size - at, sizeof chunk);
        if (!read_exactly(table, section->stored_offset + at, chunk, size) ||
            memcmp(chunk, bytes + at, size) != 0)
            return false;
    }
    return true;
}

GBytes *section_table_load(const struct section_table *table, const char *name, size_t most)
{
    struct section section;
    if (!section_table_find(table, name, &section) || !section_has_bytes(&section) ||
        section.size > most)
        return NULL;
    struct error ignored;
    g_autofree void *bytes = g_try_malloc(section.size);
    if (!bytes || !section_table_read(table, &section, bytes, &ignored))
        return NULL;
    return g_bytes_new_take(MOVE(bytes), section.size);
}
