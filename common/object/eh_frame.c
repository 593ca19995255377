#include "object/eh_frame.h"

#include <string.h>

enum {
    N_PARTS = 2,
    CHUNK_BYTES = 64 << 10,
};

static const char *const part_names[N_PARTS] = {".eh_frame_hdr", ".eh_frame"};

struct part {
    Elf_Scn *section;
    uint64_t address;
    uint64_t size;
    const uint8_t *bytes; /* libdw's, once it has read them */
};

struct eh_frame {
    struct elf_image *image; /* the first, whose memory holds the table */
    Dwarf_CFI *cfi;
    struct part parts[N_PARTS];
    unsigned n_sharers; /* besides the first */
};

static GList *shelf; /* those that may be shared */

/* Each once and in order, or libdw might go by other sections than those that are compared. */
static bool find_parts(Elf *elf, struct part *parts)
{
    size_t names = 0;
    size_t n_found = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || !g_str_has_prefix(name, ".eh_frame"))
            continue;
        if (n_found == N_PARTS || strcmp(name, part_names[n_found]) != 0 ||
            header.sh_type == SHT_NOBITS)
            return false;
        parts[n_found++] = (struct part){section, header.sh_addr, header.sh_size, NULL};
    }
    return n_found == N_PARTS;
}

static bool reads_as(const struct elf_image *image, const struct part *part)
{
    uint8_t chunk[CHUNK_BYTES];
    for (uint64_t at = 0; at < part->size; at += sizeof chunk) {
        size_t size = MIN(part->size - at, sizeof chunk);
        if (!elf_image_read(image, part->address + at, chunk, size) ||
            memcmp(chunk, part->bytes + at, size) != 0)
            return false;
    }
    return true;
}

/* By content, since nothing less would keep one container from steering another's stacks. */
static bool is_twin(const struct eh_frame *other, const struct elf_image *image,
                    const struct part *parts)
{
    for (size_t i = 0; i < N_PARTS; i++)
        if (other->parts[i].address != parts[i].address || other->parts[i].size != parts[i].size)
            return false;
    return elf_image_architecture(other->image) == elf_image_architecture(image) &&
           reads_as(image, &other->parts[0]) && reads_as(image, &other->parts[1]);
}

static void shelve(struct eh_frame *frames)
{
    for (size_t i = 0; i < N_PARTS; i++) {
        const Elf_Data *data = elf_rawdata(frames->parts[i].section, NULL);
        if (!data || !data->d_buf || data->d_size != frames->parts[i].size)
            return;
        frames->parts[i].bytes = data->d_buf;
    }
    shelf = g_list_prepend(shelf, frames);
}

struct eh_frame *eh_frame_new(const struct elf_image *image)
{
    struct eh_frame own = {0};
    bool is_plain = find_parts(elf_image_handle(image), own.parts);
    for (const GList *each = shelf; is_plain && each; each = each->next) {
        struct eh_frame *other = each->data;
        if (is_twin(other, image, own.parts)) {
            other->n_sharers++;
            return other;
        }
    }
    if (!(own.cfi = elf_image_open_eh_frame(image)))
        return NULL;
    own.image = elf_image_hold(image);
    struct eh_frame *frames = g_memdup2(&own, sizeof own);
    if (is_plain)
        shelve(frames);
    return frames;
}

void eh_frame_free(struct eh_frame *frames)
{
    if (!frames || frames->n_sharers--)
        return;
    shelf = g_list_remove(shelf, frames);
    dwarf_cfi_end(frames->cfi);
    elf_image_free(frames->image);
    g_free(frames);
}

Dwarf_CFI *eh_frame_handle(const struct eh_frame *frames)
{
    return frames->cfi;
}
