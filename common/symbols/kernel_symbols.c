#include "symbols/kernel_symbols.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "base/sorted.h"

/* The list has no sizes. Code further than this from a symbol, such as a BPF program loaded
 * since, is not part of it. */
enum {
    MAX_FUNCTION_BYTES = 128 << 10
};

struct symbol {
    uint64_t start;
    const char *name; /* NULL where code ends */
};

struct kernel_symbols {
    GArray *symbols;
    GStringChunk *names;
};

static bool marks_a_section(const char *name)
{
    return name[0] == '_' && (g_str_has_suffix(name, "text_start") ||
                              g_str_has_suffix(name, "text_end") || !strcmp(name, "_stext"));
}

/* "ADDRESS TYPE NAME", and after a tab the module. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    char *rest = NULL;
    struct symbol symbol = {.start = strtoull(line, &rest, 16)};
    if (!symbol.start || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return;
    char *name = rest + 3;
    name[strcspn(name, "\t\n")] = '\0';
    if (marks_a_section(name))
        return;
    if (strchr("tTwW", rest[1]) && strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0)
        symbol.name = g_string_chunk_insert(symbols->names, name);
    g_array_append_val(symbols->symbols, symbol);
}

struct kernel_symbols *kernel_symbols_new(int fd, struct error *err)
{
    g_autoptr(FILE) file = fdopen(dup(fd), "r");
    if (!file || fseek(file, 0, SEEK_SET) != 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "the kernel's symbols cannot be read");
        return NULL;
    }
    OWNED(kernel_symbols) symbols = g_new0(struct kernel_symbols, 1);
    symbols->symbols = g_array_new(false, false, sizeof(struct symbol));
    symbols->names = g_string_chunk_new(64 << 10);
    g_autofree char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        add_line(symbols, line);
    if (!symbols->symbols->len) {
        error_set(err, ERROR_DENIED, 0, NULL, KERNEL_SYMBOLS_HIDDEN);
        return NULL;
    }
    g_array_sort(symbols->symbols, sorted_compare);
    return MOVE(symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->symbols);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
    size_t after = sorted_count_up_to(symbols->symbols, address);
    if (!after)
        return NULL;
    const struct symbol *symbol = &g_array_index(symbols->symbols, struct symbol, after - 1);
    return address - symbol->start < MAX_FUNCTION_BYTES ? symbol->name : NULL;
}
