#include "symbols/plt_table.h"

#include <gelf.h>

#include "base/cursor.h"
#include "symbols/span_index.h"

enum {
    MAX_PLT_BYTES = 16 << 20,
    MAX_RELOCATION_BYTES = 64 << 20,
};

static const char *const plt_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct stub {
    uint64_t slot;
    size_t size;
};

struct plt_table;
/* Reads the stub that starts at `address`, if one does. */
typedef bool decode_fn(const struct plt_table *table, struct cursor code, uint64_t address,
                       struct stub *stub);

struct machine {
    unsigned number;
    decode_fn *decode;
    size_t alignment;
    unsigned jump_slot, global_data, indirect; /* types of relocation */
};

struct slot {
    uint64_t address;
    const char *function;
};

struct plt_table {
    const struct elf_image *image;
    const struct section_table *sections;
    const struct symbol_table *symbols;
    const struct machine *machine;
    struct section plts[COUNT_OF(plt_names)];
    uint64_t got;  /* what %ebx holds in 32-bit code */
    GArray *slots; /* rising */
    GArray *stubs; /* a span index of places in `slots`; NULL until needed */
};

static bool skip(struct cursor *c, const char *bytes)
{
    size_t size = strlen(bytes);
    return c->left >= size && memcmp(c->at, bytes, size) == 0 && cursor_take(c, size, 1);
}

/* [endbr] [mov $index, %reg] [bnd] jmp *slot */
static bool decode_x86(const struct plt_table *table, struct cursor code, uint64_t address,
                       struct stub *stub)
{
    bool wide = table->machine->number == EM_X86_64;
    size_t left = code.left;
    skip(&code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
    if (skip(&code, wide ? "\x41\xbb" : "\xb9"))
        cursor_u32(&code);
    skip(&code, "\xf2");
    bool by_ebx = !wide && skip(&code, "\xff\xa3");
    if (!by_ebx && !skip(&code, "\xff\x25"))
        return false;
    uint64_t operand = (uint64_t)(int32_t)cursor_u32(&code);
    size_t length = left - code.left;
    if (wide)
        stub->slot = address + length + operand;
    else
        stub->slot = (uint32_t)((by_ebx ? table->got : 0) + operand);
    bool goes_on_to_bind = skip(&code, "\x68");
    stub->size = length > 8 || goes_on_to_bind ? 16 : 8;
    return !code.overrun;
}

/* [bti c] adrp x16, page; ldr x17, [x16, offset]; [add] [autia1716] br x17 */
static bool decode_arm64(G_GNUC_UNUSED const struct plt_table *table, struct cursor code,
                         uint64_t address, struct stub *stub)
{
    size_t left = code.left;
    if (skip(&code, "\x5f\x24\x03\xd5"))
        address += 4;
    uint32_t adrp = cursor_u32(&code);
    uint32_t load = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false;
    uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    pages -= (pages & 1 << 20) << 1;
    stub->slot = (address & ~0xfffULL) + (pages << 12) + (uint64_t)(load >> 10 & 0xfff) * 8;
    for (int i = 0; i < 3; i++) {
        if (cursor_u32(&code) == 0xd61f0220) {
            stub->size = left - code.left;
            return true;
        }
    }
    return false;
}

static const struct machine machines[] = {
    {EM_X86_64, decode_x86, 8, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
    {EM_386, decode_x86, 8, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
    {EM_AARCH64, decode_arm64, 4, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
};

struct plt_table *plt_table_new(const struct elf_image *image, const struct section_table *sections,
                                const struct symbol_table *symbols)
{
    struct plt_table *table = g_new0(struct plt_table, 1);
    table->image = image;
    table->sections = sections;
    table->symbols = symbols;
    table->slots = g_array_new(false, false, sizeof(struct slot));
    GElf_Ehdr header = {0};
    gelf_getehdr(section_table_handle(sections), &header);
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].number == header.e_machine)
            table->machine = &machines[i];
    for (size_t i = 0; table->machine && i < COUNT_OF(plt_names); i++)
        section_table_find(sections, plt_names[i], &table->plts[i]);
    return table;
}

void plt_table_free(struct plt_table *table)
{
    if (!table)
        return;
    g_array_unref(table->slots);
    if (table->stubs)
        g_array_unref(table->stubs);
    g_free(table);
}

static const char *symbol_name(Elf *elf, size_t symbols_index, size_t index)
{
    Elf_Scn *symbols = elf_getscn(elf, symbols_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) || header.sh_type != SHT_DYNSYM ||
        header.sh_size > MAX_RELOCATION_BYTES ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static bool read_relocation(const struct plt_table *table, Elf_Data *data, int index,
                            GElf_Rela *relocation)
{
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    GElf_Rel bare;
    if (!gelf_getrel(data, index, &bare))
        return false;
    uint32_t in_the_slot = 0;
    if (GELF_R_TYPE(bare.r_info) == table->machine->indirect)
        elf_image_read(table->image, bare.r_offset, &in_the_slot, sizeof in_the_slot);
    *relocation = (GElf_Rela){bare.r_offset, bare.r_info, in_the_slot};
    return true;
}

static void add_slots(struct plt_table *table, Elf *elf, Elf_Data *data, size_t symbols_index)
{
    GElf_Rela relocation;
    for (int i = 0; data && read_relocation(table, data, i, &relocation); i++) {
        unsigned type = GELF_R_TYPE(relocation.r_info);
        struct slot slot = {relocation.r_offset, NULL};
        if (type == table->machine->jump_slot || type == table->machine->global_data)
            slot.function = symbol_name(elf, symbols_index, GELF_R_SYM(relocation.r_info));
        else if (type == table->machine->indirect) /* an ifunc's symbol is at its resolver */
            slot.function = symbol_table_starting_at(table->symbols, (uint64_t)relocation.r_addend);
        if (slot.function && *slot.function)
            g_array_append_val(table->slots, slot);
    }
}

static void list_slots(struct plt_table *table)
{
    Elf *elf = section_table_handle(table->sections);
    uint64_t room = MAX_RELOCATION_BYTES;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) || header.sh_size > room)
            continue;
        room -= header.sh_size;
        add_slots(table, elf, elf_getdata(section, NULL), header.sh_link);
    }
    g_array_sort(table->slots, sorted_compare);
}

/* mold counts from .got, and is known by the `endbr32; push %ecx` with which its .plt begins. */
static uint64_t find_got(const struct plt_table *table)
{
    uint8_t start[5] = {0};
    elf_image_read(table->image, table->plts[0].address, start, sizeof start);
    bool from_got = memcmp(start, "\xf3\x0f\x1e\xfb\x51", sizeof start) == 0;
    struct section got = {0};
    if (from_got || !section_table_find(table->sections, ".got.plt", &got))
        section_table_find(table->sections, ".got", &got);
    return got.address;
}

static void add_stubs(struct plt_table *table, const struct section *plt)
{
    g_autoptr(GBytes) bytes = section_table_load(table->sections, plt->name, MAX_PLT_BYTES);
    if (!bytes)
        return;
    struct cursor code = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    for (uint64_t address = plt->address; code.left && !code.overrun;) {
        struct stub stub = {0};
        size_t after = table->machine->decode(table, code, address, &stub)
                           ? sorted_count_up_to(table->slots, stub.slot)
                           : 0;
        if (after && g_array_index(table->slots, struct slot, after - 1).address == stub.slot)
            span_index_add(table->stubs, address, address + stub.size, after - 1);
        else
            stub.size = table->machine->alignment;
        cursor_take(&code, stub.size, 1);
        address += stub.size;
    }
}

const char *plt_table_find(struct plt_table *table, uint64_t address)
{
    bool inside = false;
    for (size_t i = 0; i < COUNT_OF(table->plts); i++)
        inside |= address - table->plts[i].address < table->plts[i].size;
    if (!inside)
        return NULL;
    if (!table->stubs) {
        table->stubs = span_index_new();
        table->got = find_got(table);
        list_slots(table);
        for (size_t i = 0; i < COUNT_OF(table->plts); i++)
            if (table->plts[i].name)
                add_stubs(table, &table->plts[i]);
        span_index_sort(table->stubs);
    }
    const struct span *stub = span_index_find(table->stubs, address);
    return stub ? g_array_index(table->slots, struct slot, stub->value).function : NULL;
}
