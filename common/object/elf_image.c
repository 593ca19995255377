#include "object/elf_image.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>

enum {
    MAX_PROGRAM_HEADERS = 1024,
    MAX_BUILD_ID_BYTES = 64,
};

struct elf_image {
    int fd;
    Elf *elf;
    GElf_Ehdr header;
    GArray *segments; /* of GElf_Phdr, the loaded ones */
    char *build_id;
};

static void load_segments(struct elf_image *image)
{
    GElf_Phdr segment;
    for (int i = 0; i < MAX_PROGRAM_HEADERS && gelf_getphdr(image->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(image->segments, segment);
}

static char *read_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    if (size <= 0 || size > MAX_BUILD_ID_BYTES)
        return NULL;
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(hex, false);
}

struct elf_image *elf_image_new(int fd, struct error *err)
{
    OWNED(elf_image) image = g_new0(struct elf_image, 1);
    image->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    image->fd = fd;
    elf_version(EV_CURRENT);
    /* Read, not mapped: a container that truncated a mapped file would send us SIGBUS. */
    image->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (image->elf && elf_kind(image->elf) == ELF_K_ELF && gelf_getehdr(image->elf, &image->header))
        load_segments(image);
    if (!image->segments->len) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "it is not a loadable ELF file");
        return NULL;
    }
    image->build_id = read_build_id(image->elf);
    return MOVE(image);
}

void elf_image_free(struct elf_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    g_array_unref(image->segments);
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

bool elf_image_is_x86_64(const struct elf_image *image)
{
    return image->header.e_machine == EM_X86_64;
}

uint64_t elf_image_entry(const struct elf_image *image)
{
    return image->header.e_entry;
}

bool elf_image_read(const struct elf_image *image, uint64_t address, void *bytes, size_t size)
{
    for (size_t i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        uint64_t inside = address - segment->p_vaddr;
        if (size <= segment->p_filesz && inside <= segment->p_filesz - size)
            return pread(image->fd, bytes, size, (off_t)(segment->p_offset + inside)) ==
                   (ssize_t)size;
    }
    return false;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(image->segments, GElf_Phdr, i);
        if (offset >= segment->p_offset && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}
