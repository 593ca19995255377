#include "object/build_id.h"

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <stdbool.h>

enum {
    MAX_NOTE_BYTES = 4 << 20
};

char *build_id_text(const uint8_t *bytes, ssize_t size)
{
    if (size < BUILD_ID_MIN_BYTES || size > BUILD_ID_MAX_BYTES)
        return NULL;
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, false);
}

/* libdw reads every note whole in its search for a build ID: by section, or else by segment. */
static bool has_small_notes(Elf *elf)
{
    uint64_t total = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            total += MIN(header.sh_size, MAX_NOTE_BYTES);
    if (elf_nextscn(elf, NULL))
        return total < MAX_NOTE_BYTES;
    GElf_Ehdr file;
    GElf_Phdr segment;
    if (!gelf_getehdr(elf, &file) || file.e_phnum == PN_XNUM)
        return false;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            total += MIN(segment.p_filesz, MAX_NOTE_BYTES);
    return total < MAX_NOTE_BYTES;
}

char *build_id_read(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = has_small_notes(elf) ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return build_id_text(bytes, size);
}
