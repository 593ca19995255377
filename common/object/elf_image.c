#include "object/elf_image.h"

#include <string.h>
#include <sys/stat.h>

#include "object/build_id.h"

enum {
    MAX_PROGRAM_HEADERS = 1024,
    /* An image can be mapped only if it starts on a page. */
    PAGE_BYTES = 4096,
    MAX_HEADERS_TRIED = 4,
    MAX_SECTION_NAME_BYTES = 1 << 20,
    /* For all images together, so that many large tables cannot do what one enormous one may not.
     * Small ones are always let in. */
    MAX_HELD_BYTES = 256 << 20,
    SMALL_TABLE_BYTES = 256 << 10,
};

union any_header {
    Elf32_Ehdr narrow;
    Elf64_Ehdr wide;
};

struct elf_image {
    int fd;
    uint64_t start; /* in the file */
    char *copy;     /* of an image inside another file, which libelf cannot read in place */
    Elf *elf;
    GElf_Ehdr header;
    GArray *segments; /* of GElf_Phdr, the loaded ones */
    char *build_id;
    unsigned n_holders;   /* besides its owner */
    uint64_t *held_bytes; /* its part of all_held_bytes, which grows even while it is const */
};

static _Atomic uint64_t all_held_bytes;

static bool has_room_for(uint64_t size)
{
    return size <= SMALL_TABLE_BYTES ||
           (size <= ELF_MAX_TABLE_BYTES && all_held_bytes + size <= MAX_HELD_BYTES);
}

bool elf_image_make_room(const struct elf_image *image, uint64_t size)
{
    if (!has_room_for(size))
        return false;
    all_held_bytes += size;
    *image->held_bytes += size;
    return true;
}

static void load_segments(struct elf_image *image)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(image->segments, segment);
}

static bool has_small_section_names(Elf *elf)
{
    size_t index = 0;
    GElf_Shdr header;
    return elf_getshdrstrndx(elf, &index) != 0 || !gelf_getshdr(elf_getscn(elf, index), &header) ||
           (header.sh_size <= MAX_SECTION_NAME_BYTES && !(header.sh_flags & SHF_COMPRESSED));
}

static uint64_t file_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Takes over `copy`, which is NULL for an image at the start of the file. */
static struct elf_image *open_image(int fd, uint64_t start, char *copy, size_t copy_size)
{
    OWNED(elf_image) image = g_new0(struct elf_image, 1);
    image->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    image->fd = fd;
    image->start = start;
    image->copy = copy;
    image->held_bytes = g_new0(uint64_t, 1);
    elf_image_make_room(image, copy_size);
    elf_version(EV_CURRENT);
    /* Read, not mapped: a container that truncated a mapped file would send us SIGBUS. */
    image->elf = copy ? elf_memory(copy, copy_size) : elf_begin(fd, ELF_C_READ, NULL);
    if (image->elf && elf_kind(image->elf) == ELF_K_ELF && gelf_getehdr(image->elf, &image->header))
        load_segments(image);
    if (!image->segments->len || !has_small_section_names(image->elf))
        return NULL;
    image->build_id = build_id_read(image->elf);
    return MOVE(image);
}

/* libelf sets aside hundreds of bytes for each section as it opens a file. A count that does not
 * fit the header is for object files, which are never loaded. */
static bool has_countless_sections(const union any_header *header)
{
    return header->wide.e_ident[EI_CLASS] == ELFCLASS64
               ? header->wide.e_shoff && !header->wide.e_shnum
               : header->narrow.e_shoff && !header->narrow.e_shnum;
}

static bool read_header(int fd, uint64_t start, union any_header *header)
{
    return pread(fd, header, sizeof *header, (off_t)start) == sizeof *header &&
           memcmp(header, ELFMAG, SELFMAG) == 0 && !has_countless_sections(header);
}

static struct elf_image *not_loadable(struct error *err)
{
    error_set(err, ERROR_MALFORMED, 0, NULL, "it is not a loadable ELF file");
    return NULL;
}

struct elf_image *elf_image_new(int fd, struct error *err)
{
    union any_header header;
    struct elf_image *image = read_header(fd, 0, &header) ? open_image(fd, 0, NULL, 0) : NULL;
    return image ? image : not_loadable(err);
}

static struct elf_image *open_copy(int fd, uint64_t start, const union any_header *header)
{
    /* Linkers put the section headers last. */
    bool is_wide = header->wide.e_ident[EI_CLASS] == ELFCLASS64;
    uint64_t size = is_wide ? header->wide.e_shoff + header->wide.e_shnum * sizeof(Elf64_Shdr)
                            : header->narrow.e_shoff + header->narrow.e_shnum * sizeof(Elf32_Shdr);
    if (!size)
        size = MIN(file_size(fd) - start, ELF_MAX_TABLE_BYTES);
    g_autofree char *copy = has_room_for(size) ? g_try_malloc(size) : NULL;
    if (!copy || pread(fd, copy, size, (off_t)start) != (ssize_t)size)
        return NULL;
    return open_image(fd, start, MOVE(copy), size);
}

struct elf_image *elf_image_new_around(int fd, uint64_t offset, struct error *err)
{
    unsigned n_tried = 0;
    for (uint64_t start = offset - offset % PAGE_BYTES;
         start && offset - start < ELF_MAX_TABLE_BYTES && n_tried < MAX_HEADERS_TRIED;
         start -= PAGE_BYTES) {
        union any_header header;
        if (!read_header(fd, start, &header))
            continue;
        n_tried++;
        OWNED(elf_image) image = open_copy(fd, start, &header);
        if (image && elf_image_has_code_at(image, offset))
            return MOVE(image);
    }
    return not_loadable(err);
}

struct elf_image *elf_image_hold(const struct elf_image *image)
{
    struct elf_image *held = (struct elf_image *)image;
    held->n_holders++;
    return held;
}

void elf_image_free(struct elf_image *image)
{
    if (!image || image->n_holders--)
        return;
    elf_end(image->elf);
    g_array_unref(image->segments);
    g_free(image->copy);
    all_held_bytes -= *image->held_bytes;
    g_free(image->held_bytes);
    g_free(image->build_id);
    g_free(image);
}

Elf *elf_image_handle(const struct elf_image *image)
{
    return image->elf;
}

const char *elf_image_build_id(const struct elf_image *image)
{
    return image->build_id;
}

const struct architecture *elf_image_architecture(const struct elf_image *image)
{
    bool is_wide = image->header.e_ident[EI_CLASS] == ELFCLASS64;
    if (image->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    if (image->header.e_machine == EM_X86_64 && is_wide)
        return &architecture_x86_64;
    if (image->header.e_machine == EM_AARCH64 && is_wide)
        return &architecture_arm64;
    return image->header.e_machine == EM_386 && !is_wide ? &architecture_x86 : NULL;
}

uint64_t elf_image_entry(const struct elf_image *image)
{
    return image->header.e_entry;
}

const GElf_Phdr *elf_image_segment(const struct elf_image *image, size_t index)
{
    return index < image->segments->len ? &g_array_index(image->segments, GElf_Phdr, index) : NULL;
}

Elf_Scn *elf_image_section(const struct elf_image *image, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(image->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(image->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

static bool has_segment(const struct elf_image *image, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == type)
            return true;
    return false;
}

Dwarf_CFI *elf_image_open_eh_frame(const struct elf_image *image)
{
    GElf_Shdr header;
    uint64_t size = 0;
    if (elf_image_section(image, ".eh_frame", &header)) {
        size = MIN(header.sh_size, UINT32_MAX);
        if (elf_image_section(image, ".eh_frame_hdr", &header))
            size += MIN(header.sh_size, UINT32_MAX);
    } else if (has_segment(image, PT_GNU_EH_FRAME)) {
        /* Where no section header points to it, libdw reads the whole file. */
        size = image->copy ? 0 : file_size(image->fd);
    } else {
        return NULL;
    }
    return elf_image_make_room(image, size) ? dwarf_getcfi_elf(image->elf) : NULL;
}

static const GElf_Phdr *segment_at_address(const struct elf_image *image, uint64_t address)
{
    const GElf_Phdr *segment;
    for (size_t i = 0; (segment = elf_image_segment(image, i)); i++)
        if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
            break;
    return segment;
}

static const GElf_Phdr *segment_at_offset(const struct elf_image *image, uint64_t offset)
{
    const GElf_Phdr *segment = NULL;
    uint64_t inside = offset - image->start;
    for (size_t i = 0; offset >= image->start && (segment = elf_image_segment(image, i)); i++)
        if (inside >= segment->p_offset && inside - segment->p_offset < segment->p_filesz)
            break;
    return segment;
}

size_t elf_image_read_some(const struct elf_image *image, uint64_t address, void *bytes,
                           size_t size)
{
    const GElf_Phdr *segment = segment_at_address(image, address);
    if (!segment)
        return 0;
    uint64_t inside = address - segment->p_vaddr;
    ssize_t n_read = pread(image->fd, bytes, MIN(size, segment->p_filesz - inside),
                           (off_t)(image->start + segment->p_offset + inside));
    return n_read > 0 ? (size_t)n_read : 0;
}

bool elf_image_read(const struct elf_image *image, uint64_t address, void *bytes, size_t size)
{
    return elf_image_read_some(image, address, bytes, size) == size;
}

uint64_t elf_image_bytes_before(const struct elf_image *image, uint64_t address)
{
    const GElf_Phdr *segment = segment_at_address(image, address);
    return segment ? address - segment->p_vaddr : 0;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    const GElf_Phdr *segment = segment_at_offset(image, offset);
    if (segment)
        *address = offset - image->start - segment->p_offset + segment->p_vaddr;
    return segment;
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at_address(image, address);
    if (segment)
        *offset = image->start + segment->p_offset + address - segment->p_vaddr;
    return segment;
}

bool elf_image_has_code_at(const struct elf_image *image, uint64_t offset)
{
    const GElf_Phdr *segment = segment_at_offset(image, offset);
    return segment && segment->p_flags & PF_X;
}

size_t elf_image_read_code(const struct elf_image *image, uint64_t offset, void *bytes, size_t size)
{
    const GElf_Phdr *segment = segment_at_offset(image, offset);
    if (!segment || !(segment->p_flags & PF_X))
        return 0;
    uint64_t left = segment->p_filesz - (offset - image->start - segment->p_offset);
    ssize_t n_read = pread(image->fd, bytes, MIN(size, left), (off_t)offset);
    return n_read > 0 ? (size_t)n_read : 0;
}
