/* made_elf.h: a small ELF file of any architecture, made from the bytes of its sections. It is all
 * one executable segment, in which addresses equal offsets. */
#pragma once

#include "object/elf_image.h"

#include <string.h>
#include <sys/mman.h>

enum {
    MADE_START = 0x100,   /* of the first section */
    MADE_SPACING = 0x400, /* from one to the next: only the last may be longer */
};

struct made_section {
    const char *name;
    const void *bytes;
    size_t size;
};

struct made_elf {
    int fd;
    struct elf_image *image;
};

static inline void made_elf_free(struct made_elf *made)
{
    elf_image_free(made->image);
    close(made->fd);
    g_free(made);
}
DEFINE_OWNED(made_elf);

static inline void made_elf_add(Elf *elf, GElf_Shdr header, const void *bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    data->d_align = header.sh_addralign = 1;
    header.sh_addr = header.sh_offset;
    gelf_update_shdr(section, &header);
}

static inline struct made_elf *made_elf_new(uint16_t machine, const struct made_section *sections,
                                            size_t n_sections)
{
    struct made_elf *made = g_new0(struct made_elf, 1);
    made->fd = memfd_create("made", MFD_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(made->fd, ELF_C_WRITE, NULL);
    gelf_newehdr(elf, machine == EM_386 ? ELFCLASS32 : ELFCLASS64);

    g_autoptr(GString) names = g_string_new_len("", 1);
    uint64_t end = 0;
    for (size_t i = 0; i < n_sections; i++) {
        GElf_Shdr header = {.sh_name = (uint32_t)names->len,
                            .sh_type = SHT_PROGBITS,
                            .sh_offset = MADE_START + i * MADE_SPACING,
                            .sh_size = sections[i].size};
        made_elf_add(elf, header, sections[i].bytes);
        g_string_append_len(names, sections[i].name, (gssize)strlen(sections[i].name) + 1);
        end = header.sh_offset + header.sh_size;
    }
    made_elf_add(elf, (GElf_Shdr){.sh_type = SHT_STRTAB, .sh_offset = end, .sh_size = names->len},
                 names->str);

    gelf_newphdr(elf, 1);
    gelf_update_phdr(elf, 0, &(GElf_Phdr){.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = end});
    GElf_Ehdr header;
    gelf_getehdr(elf, &header);
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_machine = machine;
    header.e_version = EV_CURRENT;
    header.e_phoff = sizeof(Elf64_Ehdr);
    header.e_shoff = (end + names->len + 7) / 8 * 8;
    header.e_shstrndx = (uint16_t)(n_sections + 1);
    gelf_update_ehdr(elf, &header);
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
    elf_update(elf, ELF_C_WRITE);
    elf_end(elf);

    struct error err;
    made->image = elf_image_new(made->fd, &err);
    g_assert(made->image);
    return made;
}

/* Code alone, at MADE_START, given as hexadecimal bytes. Spaces are left out. */
static inline struct made_elf *made_elf_of_code(uint16_t machine, const char *hex)
{
    g_autoptr(GByteArray) code = g_byte_array_new();
    for (const char *at = hex; *at; at++)
        if (*at != ' ') {
            uint8_t byte =
                (uint8_t)(g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]));
            g_byte_array_append(code, &byte, 1);
            at++;
        }
    return made_elf_new(machine, &(struct made_section){".text", code->data, code->len}, 1);
}
