#include "object/symbol_table.h"

#include <gelf.h>
#include <string.h>

#include "base/sorted.h"

/* How many labels inside a function a lookup steps over to reach the function itself. */
enum {
    MAX_NESTING = 16
};

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name;
    bool local;
};

struct symbol_table {
    GArray *symbols; /* by start, one for each */
};

/* Among aliases, the name that a programmer would call comes first: write, not __libc_write. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    int order = COMPARE(!a->size, !b->size);
    order = order ? order : COMPARE(a->local, b->local);
    order = order ? order : COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : COMPARE(strlen(a->name), strlen(b->name));
    return order ? order : strcmp(a->name, b->name);
}

static bool is_function(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool code =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
    return code && symbol->st_shndx != SHN_UNDEF;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, size_t strings)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym raw;
    for (int i = 0; data && i < INT_MAX && gelf_getsym(data, i, &raw); i++) {
        const char *name = is_function(&raw) ? elf_strptr(elf, strings, raw.st_name) : NULL;
        if (!name || !*name)
            continue;
        bool local = GELF_ST_BIND(raw.st_info) == STB_LOCAL;
        struct symbol symbol = {raw.st_value, raw.st_size, name, local};
        g_array_append_val(table->symbols, symbol);
    }
}

static void drop_aliases(GArray *symbols)
{
    struct symbol *all = (struct symbol *)symbols->data;
    guint kept = 0;
    for (guint i = 0; i < symbols->len; i++)
        if (!kept || all[i].start != all[kept - 1].start)
            all[kept++] = all[i];
    g_array_set_size(symbols, kept);
}

struct symbol_table *symbol_table_new(const struct elf_image *image)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->symbols = g_array_new(false, false, sizeof(struct symbol));
    Elf *elf = elf_image_handle(image);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(table, elf, section, header.sh_link);
    }
    g_array_sort(table->symbols, compare_symbols);
    drop_aliases(table->symbols);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_free(table);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *all = (const struct symbol *)table->symbols->data;
    size_t after = sorted_count_up_to(table->symbols, address);
    for (size_t back = 1; back <= MIN(after, MAX_NESTING); back++) {
        const struct symbol *symbol = &all[after - back];
        if (address - symbol->start < MAX(symbol->size, 1))
            return symbol->name;
    }
    return NULL;
}
