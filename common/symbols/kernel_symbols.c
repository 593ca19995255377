#include "symbols/kernel_symbols.h"

#include <errno.h>
#include <string.h>

#include "base/sorted.h"

enum {
    /* The list has no sizes. Code further than this from a symbol, such as a BPF program loaded
     * since, is not part of it. */
    MAX_FUNCTION_BYTES = 128 << 10,
    BUFFER_BYTES = 16 << 10, /* a longer line is no symbol */
};

#define PADDING_PREFIX "__pfx_"

struct symbol {
    uint64_t start;
    const char *name; /* NULL where code ends */
};

struct kernel_symbols {
    int fd; /* -1 once it has been read to its end */
    GArray *symbols;
    GStringChunk *names;
    bool is_unsorted;
    /* The kernel's own code, which it lists first. The end is 0 until that has been read. */
    uint64_t text_start;
    uint64_t text_end;
    size_t n_buffered;
    char buffer[BUFFER_BYTES];
};

static bool marks_a_section(const char *name)
{
    return name[0] == '_' && (g_str_has_suffix(name, "text_start") ||
                              g_str_has_suffix(name, "text_end") || !strcmp(name, "_stext"));
}

static void add_symbol(struct kernel_symbols *symbols, uint64_t start, const char *name)
{
    GArray *all = symbols->symbols;
    const struct symbol *last = all->len ? &g_array_index(all, struct symbol, all->len - 1) : NULL;
    /* Half of the list can be the padding before each function, which counts as its start. */
    if (last && last->name && name && start - last->start < MAX_FUNCTION_BYTES / 2 &&
        strcmp(last->name, name) == 0)
        return;
    symbols->is_unsorted |= last && start < last->start;
    struct symbol symbol = {start, name ? g_string_chunk_insert(symbols->names, name) : NULL};
    g_array_append_val(all, symbol);
}

/* "ADDRESS TYPE NAME", and after a tab the module. */
static void add_line(struct kernel_symbols *symbols, char *line)
{
    uint64_t start = 0;
    for (; g_ascii_isxdigit(*line); line++) /* strtoull takes five times as long */
        start = start << 4 | (uint64_t)((*line & 0xf) + (*line > '9' ? 9 : 0));
    if (!start || line[0] != ' ' || !line[1] || line[2] != ' ')
        return;
    char *name = line + 3;
    *strchrnul(name, '\t') = '\0';
    if (strncmp(name, PADDING_PREFIX, strlen(PADDING_PREFIX)) == 0)
        name += strlen(PADDING_PREFIX);
    if (strcmp(name, "_stext") == 0)
        symbols->text_start = start;
    if (marks_a_section(name))
        return;
    bool ends_text = strcmp(name, "_etext") == 0;
    if (ends_text)
        symbols->text_end = start;
    bool is_code = strchr("tTwW", line[1]) && !ends_text && strcmp(name, "_einittext") != 0;
    add_symbol(symbols, start, is_code ? name : NULL);
}

static void read_more(struct kernel_symbols *symbols)
{
    char *line = symbols->buffer;
    ssize_t count =
        read(symbols->fd, line + symbols->n_buffered, BUFFER_BYTES - symbols->n_buffered);
    if (count <= 0) {
        fd_close(&symbols->fd);
        return;
    }
    char *end = line + symbols->n_buffered + count;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        add_line(symbols, line);
    }
    symbols->n_buffered = (size_t)(end - line) % BUFFER_BYTES;
    memmove(symbols->buffer, line, symbols->n_buffered);
}

/* The kernel takes half a microsecond to print a line, and data and modules can be most of them. */
static void read_enough_for(struct kernel_symbols *symbols, uint64_t address)
{
    while (symbols->fd >= 0 && (address < symbols->text_start || address >= symbols->text_end))
        read_more(symbols);
    if (symbols->is_unsorted)
        g_array_sort(symbols->symbols, sorted_compare);
    symbols->is_unsorted = false;
}

struct kernel_symbols *kernel_symbols_new(int fd, struct error *err)
{
    OWNED(kernel_symbols) symbols = g_new0(struct kernel_symbols, 1);
    symbols->symbols = g_array_new(false, false, sizeof(struct symbol));
    symbols->names = g_string_chunk_new(64 << 10);
    symbols->fd = dup(fd);
    if (symbols->fd < 0 || lseek(symbols->fd, 0, SEEK_SET) != 0) {
        error_set(err, ERROR_FAILED, errno, NULL, "the kernel's symbols cannot be read");
        return NULL;
    }
    while (symbols->fd >= 0 && !symbols->symbols->len)
        read_more(symbols);
    if (!symbols->symbols->len) {
        error_set(err, ERROR_DENIED, 0, NULL, KERNEL_SYMBOLS_HIDDEN);
        return NULL;
    }
    return MOVE(symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    if (!symbols)
        return;
    fd_close(&symbols->fd);
    g_array_unref(symbols->symbols);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

const char *kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address)
{
    read_enough_for(symbols, address);
    size_t after = sorted_count_up_to(symbols->symbols, address);
    if (!after)
        return NULL;
    const struct symbol *symbol = &g_array_index(symbols->symbols, struct symbol, after - 1);
    return address - symbol->start < MAX_FUNCTION_BYTES ? symbol->name : NULL;
}
