#include "symbols/dwarf_file.h"

enum {
    NAME_BYTES = 32,
    /* Zeros after each section, which end a string or a number that the file leaves open. */
    GUARD_BYTES = 16,
};

static const char *const part_names[DWARF_N_PARTS] = {
    [DWARF_INFO] = ".debug_info",         [DWARF_ABBREV] = ".debug_abbrev",
    [DWARF_STR] = ".debug_str",           [DWARF_STR_OFFSETS] = ".debug_str_offsets",
    [DWARF_LINE] = ".debug_line",         [DWARF_LINE_STR] = ".debug_line_str",
    [DWARF_ADDR] = ".debug_addr",         [DWARF_RANGES] = ".debug_ranges",
    [DWARF_RNGLISTS] = ".debug_rnglists",
};

/* An ELF file in memory. libdw takes the size of an address from each unit, not from its class. */
struct copy {
    Elf64_Ehdr header;
    Elf64_Shdr no_section;
    Elf64_Shdr name_section;
    Elf64_Shdr sections[DWARF_N_PARTS];
    char no_name[NAME_BYTES];
    char names[DWARF_N_PARTS][NAME_BYTES];
};

struct dwarf_file {
    struct copy *copy;
    size_t size;
    uint64_t part_sizes[DWARF_N_PARTS]; /* as they were in the file */
    Elf *elf;
    Dwarf *dwarf;
};

static struct copy empty_copy(void)
{
    return (struct copy){
        .header =
            {
                .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                            EV_CURRENT},
                .e_type = ET_DYN,
                .e_version = EV_CURRENT,
                .e_shoff = offsetof(struct copy, no_section),
                .e_ehsize = sizeof(Elf64_Ehdr),
                .e_shentsize = sizeof(Elf64_Shdr),
                .e_shnum = 2 + DWARF_N_PARTS,
                .e_shstrndx = 1,
            },
        .name_section =
            {
                .sh_type = SHT_STRTAB,
                .sh_offset = offsetof(struct copy, no_name),
                .sh_size = sizeof(struct copy) - offsetof(struct copy, no_name),
            },
    };
}

/* Finds the sections and gives each its place. Yields the size of the whole. */
static size_t lay_out(const struct section_table *table, bool split, struct copy *plan,
                      struct section *found)
{
    size_t size = sizeof *plan;
    for (uint32_t i = 0; i < DWARF_N_PARTS; i++) {
        g_snprintf(plan->names[i], NAME_BYTES, "%s%s", part_names[i], split ? ".dwo" : "");
        if (!section_table_find(table, plan->names[i], &found[i]) || !section_has_bytes(&found[i]))
            continue;
        plan->sections[i] = (Elf64_Shdr){
            .sh_name = (i + 1) * NAME_BYTES,
            .sh_type = SHT_PROGBITS,
            .sh_offset = size,
            .sh_size = found[i].size,
        };
        if (found[i].size > UINT32_MAX)
            return SIZE_MAX;
        size += found[i].size + GUARD_BYTES;
    }
    return size;
}

/* Sets `size` to that of the copy. */
static struct copy *make_copy(const struct section_table *table, bool split, size_t most_bytes,
                              size_t *size, struct error *err)
{
    struct copy plan = empty_copy();
    struct section found[DWARF_N_PARTS];
    *size = lay_out(table, split, &plan, found);
    if (*size == sizeof plan) {
        error_set(err, ERROR_NOT_FOUND, 0, NULL, "it has no DWARF");
        return NULL;
    }
    g_autofree struct copy *copy = *size <= most_bytes ? g_try_malloc0(*size) : NULL;
    if (!copy) {
        error_set(err, ERROR_LIMIT, 0, NULL, "it does not fit in the %zu MiB left for DWARF",
                  most_bytes >> 20);
        return NULL;
    }
    *copy = plan;
    for (size_t i = 0; i < DWARF_N_PARTS; i++) {
        uint8_t *place = (uint8_t *)copy + plan.sections[i].sh_offset;
        if (plan.sections[i].sh_size && !section_table_read(table, &found[i], place, err))
            return NULL;
    }
    return MOVE(copy);
}

struct dwarf_file *dwarf_file_new(const struct section_table *table, bool split, size_t most_bytes,
                                  struct error *err)
{
    OWNED(dwarf_file) file = g_new0(struct dwarf_file, 1);
    file->copy = make_copy(table, split, most_bytes, &file->size, err);
    if (!file->copy)
        return NULL;
    Elf64_Shdr *sections = file->copy->sections;
    for (size_t i = 0; i < DWARF_N_PARTS; i++)
        file->part_sizes[i] = sections[i].sh_size;
    /* libdw refuses a dwz file that shares only strings, unless it seems to have units too. */
    if (!sections[DWARF_INFO].sh_size && sections[DWARF_STR].sh_size) {
        sections[DWARF_INFO] = sections[DWARF_STR];
        sections[DWARF_INFO].sh_name = (DWARF_INFO + 1) * NAME_BYTES;
        sections[DWARF_INFO].sh_offset += sections[DWARF_STR].sh_size;
        sections[DWARF_INFO].sh_size = 1;
    }
    file->elf = elf_memory((char *)file->copy, file->size);
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!file->dwarf) {
        error_set(err, ERROR_MALFORMED, 0, NULL, "%s", dwarf_errmsg(-1));
        return NULL;
    }
    return MOVE(file);
}

void dwarf_file_free(struct dwarf_file *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    g_free(file->copy);
    g_free(file);
}

bool dwarf_file_matches(const struct dwarf_file *file, const struct section_table *table)
{
    if (!file || !table)
        return !file && !table;
    struct copy plan = empty_copy();
    struct section found[DWARF_N_PARTS];
    if (lay_out(table, false, &plan, found) != file->size)
        return false;
    for (size_t i = 0; i < DWARF_N_PARTS; i++)
        if (plan.sections[i].sh_size != file->part_sizes[i])
            return false;
    for (size_t i = 0; i < DWARF_N_PARTS; i++)
        if (plan.sections[i].sh_size &&
            !section_table_reads_as(table, &found[i],
                                    (const uint8_t *)file->copy + plan.sections[i].sh_offset))
            return false;
    return true;
}

Dwarf *dwarf_file_handle(const struct dwarf_file *file)
{
    return file->dwarf;
}

size_t dwarf_file_size(const struct dwarf_file *file)
{
    return file->size;
}

struct cursor dwarf_file_read(const struct dwarf_file *file, enum dwarf_part part, uint64_t offset)
{
    const Elf64_Shdr *section = &file->copy->sections[part];
    struct cursor c = cursor_over((uint8_t *)file->copy + section->sh_offset, section->sh_size);
    cursor_take(&c, offset, 1);
    return c;
}
