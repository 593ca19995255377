#include "object/symbol_table.h"

#include <gelf.h>
#include <string.h>

#include "base/sorted.h"

enum {
    /* How many labels inside a function a lookup steps over to reach the function itself. */
    MAX_NESTING = 16,
    MAX_SYMBOL_BYTES = 128 << 20,
    MAX_STRING_BYTES = 512 << 20,
};

struct symbol {
    uint64_t start;
    uint64_t size;
    const char *name;
    bool local;
    bool weak;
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
    order = order ? order : COMPARE(a->weak, b->weak); /* memcmp, not bcmp */
    order = order ? order : COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
    return order ? order : strcmp(a->name, b->name);
}

bool symbol_is_function(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool code =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
    return code && symbol->st_shndx != SHN_UNDEF;
}

/* Visits what one table defines. */
static bool visit_section(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
                          symbol_visit_fn *visit, void *context, struct error *err)
{
    GElf_Shdr strings = {0};
    gelf_getshdr(elf_getscn(elf, header->sh_link), &strings);
    if (header->sh_size > MAX_SYMBOL_BYTES || strings.sh_size > MAX_STRING_BYTES)
        return error_set(err, ERROR_LIMIT, 0, NULL, "its symbol table is too large");
    /* libelf would inflate the strings, to any size. */
    bool is_plain = !((header->sh_flags | strings.sh_flags) & SHF_COMPRESSED);
    Elf_Data *data = is_plain ? elf_getdata(section, NULL) : NULL;
    bool whole = data != NULL;
    GElf_Sym raw;
    for (int i = 0; whole && gelf_getsym(data, i, &raw); i++) {
        const char *name =
            raw.st_shndx == SHN_UNDEF ? "" : elf_strptr(elf, header->sh_link, raw.st_name);
        whole = name || !symbol_is_function(&raw);
        if (name && *name)
            visit(context, name, &raw);
    }
    return whole || error_set(err, ERROR_MALFORMED, 0, NULL, "its symbol table is damaged");
}

/* A file has one table of each type. */
static bool visit_type(Elf *elf, unsigned type, symbol_visit_fn *visit, void *context,
                       struct error *err)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return visit_section(elf, section, &header, visit, context, err);
    return true;
}

void symbol_table_visit(Elf *elf, symbol_visit_fn *visit, void *context)
{
    struct error told_by_symbol_table_add;
    visit_type(elf, SHT_DYNSYM, visit, context, &told_by_symbol_table_add);
    visit_type(elf, SHT_SYMTAB, visit, context, &told_by_symbol_table_add);
}

static void add_symbol(void *symbols, const char *name, const GElf_Sym *raw)
{
    int binding = GELF_ST_BIND(raw->st_info);
    struct symbol symbol = {raw->st_value, raw->st_size, name, binding == STB_LOCAL,
                            binding == STB_WEAK};
    if (symbol_is_function(raw))
        g_array_append_val(symbols, symbol);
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

struct symbol_table *symbol_table_new_empty(void)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->symbols = g_array_new(false, false, sizeof(struct symbol));
    return table;
}

/* A damaged one gives nothing, since its rest is suspect. */
static bool add_type(struct symbol_table *table, Elf *elf, unsigned type, struct error *err)
{
    guint n_before = table->symbols->len;
    if (visit_type(elf, type, add_symbol, table->symbols, err))
        return true;
    g_array_set_size(table->symbols, n_before);
    return false;
}

bool symbol_table_add(struct symbol_table *table, Elf *elf, struct error *err)
{
    GElf_Ehdr file;
    if (gelf_getehdr(elf, &file) && file.e_shoff && !elf_nextscn(elf, NULL))
        return error_set(err, ERROR_MALFORMED, 0, NULL, "it is cut short");
    bool whole = add_type(table, elf, SHT_DYNSYM, err);
    whole &= add_type(table, elf, SHT_SYMTAB, err);
    g_array_sort(table->symbols, compare_symbols);
    drop_aliases(table->symbols);
    return whole;
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    g_array_unref(table->symbols);
    g_free(table);
}

static const struct symbol *find_holder(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *all = (const struct symbol *)table->symbols->data;
    size_t after = sorted_count_up_to(table->symbols, address);
    for (size_t back = 1; back <= MIN(after, MAX_NESTING); back++) {
        const struct symbol *symbol = &all[after - back];
        if (address - symbol->start < MAX(symbol->size, 1))
            return symbol;
    }
    return NULL;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = find_holder(table, address);
    return symbol ? symbol->name : NULL;
}

bool symbol_table_bounds(const struct symbol_table *table, uint64_t address, uint64_t *start,
                         uint64_t *end)
{
    const struct symbol *symbol = find_holder(table, address);
    if (!symbol || !symbol->size || symbol->size > UINT64_MAX - symbol->start)
        return false;
    *start = symbol->start;
    *end = symbol->start + symbol->size;
    return true;
}

const char *symbol_table_starting_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *all = (const struct symbol *)table->symbols->data;
    size_t after = sorted_count_up_to(table->symbols, address);
    return after && all[after - 1].start == address ? all[after - 1].name : NULL;
}

const char *symbol_table_open_ended(const struct symbol_table *table, uint64_t address,
                                    uint64_t *start)
{
    const struct symbol *all = (const struct symbol *)table->symbols->data;
    size_t after = sorted_count_up_to(table->symbols, address);
    if (!after || all[after - 1].size)
        return NULL;
    *start = all[after - 1].start;
    return all[after - 1].name;
}
